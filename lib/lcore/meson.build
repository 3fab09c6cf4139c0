engine_sources += files('cpus.c', 'eal.c', 'lcore.c')
