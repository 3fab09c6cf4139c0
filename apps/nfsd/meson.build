tirpc = dependency('libtirpc', include_type: 'system')
rpcgen_program = find_program('rpcgen')

# rpcgen names the header in an #include just as it was given the input, so it runs beside that.
run_rpcgen = ['env', '-C', meson.current_source_dir(), rpcgen_program.full_path()]
xdr_headers = []
xdr_sources = []
foreach protocol : ['nfs3', 'mount3']
  input = protocol + '.x'
  xdr_headers += custom_target(
    input: input, output: protocol + '.h', command: run_rpcgen + ['-h', input], capture: true,
  )
  xdr_sources += custom_target(
    input: input, output: protocol + '_xdr.c', command: run_rpcgen + ['-i', '0', '-c', input],
    capture: true,
  )
endforeach

# The protocols, which rpcrdma-bench and the tests speak too.
nfs3_dep = declare_dependency(
  sources: xdr_headers,
  link_with: static_library(
    'nfs3', xdr_headers, xdr_sources, 'endpoint.c',
    c_args: '-Wno-unused-variable', dependencies: tirpc,
  ),
  dependencies: tirpc,
  include_directories: include_directories('.'),
)

# All that lies behind the handler. The fuzzer drives it too.
nfsd_sources = files(
  'allow.c', 'attributes.c', 'convert.c', 'core.c', 'data.c', 'disk.c', 'files.c', 'job.c',
  'listing.c', 'metadata.c', 'names.c', 'replay.c', 'share.c', 'store.c', 'worker.c',
)
nfsd_deps = [app_dep, nfs3_dep, threads_dep, dependency('liburing', include_type: 'system')]

nfsd = executable(
  'rpcrdma-nfsd', nfsd_sources, 'main.c', 'mountd.c',
  c_args: strict_args, dependencies: nfsd_deps, install: true,
)
