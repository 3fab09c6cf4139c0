tirpc_adapter_bench = executable(
  'tirpc-adapter', 'main.c',
  c_args: strict_args,
  dependencies: tirpc_dep,
)
