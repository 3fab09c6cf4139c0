engine_sources += files('auth_sys.c', 'private_data.c', 'rpc.c', 'transport.c')
