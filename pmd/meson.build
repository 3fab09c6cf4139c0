subdir('shm')
subdir('verbs')
subdir('mlx5')
