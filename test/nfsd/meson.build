nfs_test_deps = [nfs_client_dep, criterion_dep]

test(
  'nfsd',
  executable(
    'test-nfsd',
    'calls.c', 'server.c', 'test_data.c', 'test_handles.c', 'test_limits.c', 'test_metadata.c',
    'test_programs.c', 'test_replay.c', '../../apps/nfsd/allow.c',
    c_args: [
      '-DNFSD_PROGRAM="@0@"'.format(nfsd.full_path()),
      '-DBENCH_PROGRAM="@0@"'.format(rpcrdma_bench.full_path()),
    ],
    dependencies: [nfs_test_deps, engine_dep],
  ),
  depends: [nfsd, rpcrdma_bench], suite: 'nfsd', timeout: 900,
)

linux_tests = executable(
  'test-linux-nfsd', 'calls.c', 'linux.c', 'test_linux_chunks.c', 'test_linux_recall.c',
  dependencies: nfs_test_deps,
)
foreach kernel : ['6.12', '6.1']
  foreach name, arguments : {
    'linux-mounts': ['--', files('linux-mounts'), nfsd, rpcrdma_trace, rpcrdma_bench],
    'against-linux': ['--nfsd', '--', files('against-linux'), rpcrdma_bench, linux_tests],
  }
    test(
      name + '-' + kernel, find_program('../guest/run'),
      args: ['--kernel', kernel, '--timeout', '900', arguments],
      suite: 'guest', is_parallel: false, timeout: 1200,
    )
  endforeach
endforeach

if get_option('fuzz')
  test(
    'fuzz-nfs', fuzz_runner,
    args: [
      executable(
        'fuzz-nfs', 'fuzz_library.c', 'fuzz_nfs.c', nfsd_sources,
        dependencies: [nfsd_deps, fuzzer_dep],
      ),
      '-dict=' + meson.current_source_dir() / 'fuzz_nfs.dict',
    ],
    suite: 'fuzz', timeout: 120,
  )
endif
