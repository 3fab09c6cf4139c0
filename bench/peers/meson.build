# What bench/compare runs beside our programs. None is installed, so each may use this CPU fully.
peer_args = strict_args + cc.get_supported_arguments('-march=native')

executable('floor', 'floor.c', c_args: peer_args)
executable(
  'tirpc-echo', 'tirpc_echo.c',
  c_args: peer_args,
  dependencies: dependency('libtirpc', include_type: 'system'),
)

ucx_dep = dependency('ucx', required: false, include_type: 'system')
if ucx_dep.found()
  executable('ucx-echo', 'ucx_echo.c', c_args: peer_args, dependencies: ucx_dep)
endif
