bench_features = executable(
  'features',
  files('calls.c', 'main.c', 'servers.c', 'setup.c', 'support.c'),
  # ThreadSanitizer can follow only this form of rte_ring.
  c_args: strict_args + ['-DRTE_USE_C11_MEM_MODEL'],
  dependencies: [app_dep, dpdk_dep],
)
