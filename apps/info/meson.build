rpcrdma_info = executable(
  'rpcrdma-info',
  files('devices.c', 'host.c', 'main.c', 'report.c', 'sysfs.c'),
  c_args: strict_args,
  dependencies: [
    app_dep, dependency('libibverbs'), dependency('libmlx5'), dependency('numa'),
    cc.find_library('hugetlbfs'),
  ],
  install: true,
)
