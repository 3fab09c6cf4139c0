engine_sources += files('cpus.c', 'eal.c', 'lcore.c')
engine_deps += [dpdk_headers_dep, dpdk_libs['eal']]
