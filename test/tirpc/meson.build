# rpcgen names its header after the path that it is given, so it runs in this folder.
rpcgen_here = ['env', '-C', meson.current_source_dir(), find_program('rpcgen')]

stubs = {}
foreach service, parts : {
  'sample': {'.h': '-h', '_xdr.c': '-c', '_clnt.c': '-l', '_svc.c': '-m'},
  'nfs': {'.h': '-h', '_xdr.c': '-c', '_clnt.c': '-l'},
}
  generated = []
  foreach suffix, flag : parts
    generated += custom_target(
      input: service + '.x',
      output: service + suffix,
      command: [rpcgen_here, flag, '@PLAINNAME@'],
      capture: true,
    )
  endforeach
  stubs += {
    service: declare_dependency(
      sources: generated[0],
      link_with: static_library(service, generated, c_args: '-w', dependencies: libtirpc_dep),
    ),
  }
endforeach

test_adapter = executable(
  'test-tirpc', 'service.c', 'test_adapter.c',
  dependencies: [criterion_dep, stubs['sample'], tirpc_dep],
)
test('adapter', test_adapter, suite: 'tirpc', timeout: 600)
guest_programs += [['tirpc', test_adapter]]

test(
  'tirpc-linux', find_program('../guest/run'),
  args: [
    '--nfsd', '--',
    executable('test-tirpc-linux', 'test_linux.c', dependencies: [criterion_dep, stubs['nfs'], tirpc_dep]),
  ],
  suite: 'guest', is_parallel: false, timeout: 600,
)
