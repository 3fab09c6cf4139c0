foreach layer : [
  'base', 'wire', 'mem', 'trace', 'driver', 'core', 'client', 'server', 'backchannel', 'lcore',
  'telemetry',
]
  subdir(layer)
endforeach

# Tests link this to reach the driver table; programs use rpcrdma_dep.
engine_lib = static_library(
  'engine',
  engine_sources,
  c_args: strict_args + ['-DRPCRDMA_VERSION="@0@"'.format(meson.project_version())],
  dependencies: engine_deps,
  include_directories: internal_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
engine_dep = declare_dependency(
  link_with: engine_lib,
  dependencies: engine_deps,
  include_directories: internal_include,
)

# The public API, linked statically so that LTO sees through it.
rpcrdma_dep = declare_dependency(link_with: engine_lib, include_directories: public_include)

subdir('tirpc')
