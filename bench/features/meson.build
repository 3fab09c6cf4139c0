bench_features = executable(
  'features',
  files('calls.c', 'main.c', 'servers.c', 'setup.c', 'support.c'),
  c_args: strict_args,
  dependencies: [app_dep, dpdk_headers_dep, dpdk_libs['ring']],
)
