# The NFS client, which the tests of rpcrdma-nfsd use too.
nfs_client_dep = declare_dependency(
  link_with: static_library(
    'nfs-client', files('nfs_client.c', 'nfs_mount.c', 'pattern.c'),
    c_args: strict_args, dependencies: [app_dep, nfs3_dep],
  ),
  dependencies: [app_dep, nfs3_dep],
  include_directories: include_directories('.'),
)

rpcrdma_bench = executable(
  'rpcrdma-bench',
  files(
    'load.c', 'main.c', 'nfs.c', 'nfs_scratch.c', 'options.c', 'pair.c', 'report.c', 'run.c',
    'selftest.c', 'server.c', 'tour.c', 'worker.c',
  ),
  c_args: strict_args,
  dependencies: [app_dep, nfs_client_dep, dependency('jansson')],
  install: true,
)
