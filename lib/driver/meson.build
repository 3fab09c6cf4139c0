engine_sources += files('address.c')
