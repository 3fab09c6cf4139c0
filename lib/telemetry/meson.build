engine_sources += files('telemetry.c')
