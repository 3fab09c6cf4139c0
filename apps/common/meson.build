app_lib = static_library(
  'app',
  files('app.c', 'command.c', 'config.c', 'histogram.c', 'message.c', 'setting.c'),
  c_args: strict_args,
  dependencies: [rpcrdma_dep, dependency('inih')],
)

# Gives "common/app.h" and the public API.
app_dep = declare_dependency(
  link_with: app_lib,
  dependencies: rpcrdma_dep,
  include_directories: include_directories('..'),
)
