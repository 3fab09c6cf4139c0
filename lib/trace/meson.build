engine_sources += files('directory.c', 'file.c', 'globs.c', 'schema.c', 'trace.c')
