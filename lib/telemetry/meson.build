engine_sources += files('telemetry.c')
engine_deps += [dpdk_headers_dep, dpdk_libs['telemetry']]
