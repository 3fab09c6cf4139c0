mlx5_datapath_sources = files('completion_ring.c', 'receive_ring.c', 'send_ring.c')

engine_sources += mlx5_datapath_sources + files('driver.c')
engine_deps += dependency('libmlx5', include_type: 'system')
