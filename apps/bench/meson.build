rpcrdma_bench = executable(
  'rpcrdma-bench',
  files(
    'load.c', 'main.c', 'options.c', 'pattern.c', 'report.c', 'run.c', 'server.c',
    'tour.c', 'worker.c',
  ),
  c_args: strict_args,
  dependencies: [app_dep, dependency('jansson')],
  install: true,
)
