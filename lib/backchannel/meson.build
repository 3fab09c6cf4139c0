engine_sources += files('backchannel.c')
