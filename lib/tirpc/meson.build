libtirpc_dep = dependency('libtirpc', include_type: 'system')

tirpc_lib = static_library(
  'adapter',
  files('clnt.c', 'session.c', 'svc.c'),
  c_args: strict_args,
  dependencies: libtirpc_dep,
  include_directories: internal_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
tirpc_dep = declare_dependency(link_with: tirpc_lib, dependencies: [rpcrdma_dep, libtirpc_dep])
