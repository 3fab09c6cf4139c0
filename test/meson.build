test_include = include_directories('.')

# Folders add [name, executable] pairs here to have them run on Soft-RoCE too.
guest_programs = []

foreach folder : [
  'criterion', 'support', 'wire', 'mem', 'trace', 'driver', 'api', 'fault', 'fuzz', 'mlx5',
  'bench', 'nfsd', 'tirpc', 'install', 'guest',
]
  subdir(folder)
endforeach
