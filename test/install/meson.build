test(
  'staged', find_program('staged'),
  args: [meson.project_build_root(), get_option('prefix')],
  suite: 'install', timeout: 600,
)

# `staged` builds these against the installed copy. They are here for clang-tidy and the guest.
examples = {}
foreach name : ['block_store', 'client', 'dpdk_host', 'epoll_loop', 'server']
  examples += {
    name: executable(
      name, '../../examples' / name + '.c',
      dependencies: [rpcrdma_dep, dpdk_dep, threads_dep],
      build_by_default: false,
    ),
  }
endforeach
executable(
  'rpcgen_user', 'rpcgen_user.c',
  dependencies: [stubs['sample'], tirpc_dep], include_directories: '../tirpc',
  build_by_default: false,
)

test(
  'telemetry', find_program('telemetry'),
  args: [rpcrdma_bench, executable('unpolled', 'unpolled.c', dependencies: rpcrdma_dep)],
  suite: 'telemetry', timeout: 600,
)
test(
  'info', find_program('../guest/run'),
  args: ['--', files('info'), rpcrdma_info, examples['block_store']],
  suite: 'guest', is_parallel: false, timeout: 600,
)
