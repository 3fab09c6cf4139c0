engine_sources += files('clock.c', 'error.c')
