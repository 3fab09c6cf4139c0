if get_option('apps')
  stuck_server = executable('stuck-server', 'stuck_server.c', dependencies: rpcrdma_dep)
  trace_environment = {
    'TRACE': rpcrdma_trace.full_path(),
    'BENCH': rpcrdma_bench.full_path(),
    'STUCK_SERVER': stuck_server.full_path(),
    'FIXTURES': meson.current_source_dir() / 'fixtures',
  }

  test(
    'trace',
    executable(
      'trace',
      'ctf.c', 'damage.c', 'engine.c', 'ftrace.c', 'recorder.c', 'show.c', 'stats.c', 'support.c',
      'version1.c',
      dependencies: [engine_dep, criterion_dep, glib_dep],
    ),
    env: trace_environment, depends: [rpcrdma_trace, rpcrdma_bench, stuck_server],
    suite: 'trace', timeout: 300,
  )

  test(
    'both-sides', find_program('../guest/run'),
    args: [
      '--timeout', '600', '--nfsd', '--', files('both-sides'), rpcrdma_trace, nfsd, rpcrdma_bench,
    ],
    suite: 'guest', is_parallel: false, timeout: 900,
  )
endif

if get_option('apps') and get_option('fuzz')
  foreach name, arguments : {
    'file': [meson.current_source_dir() / 'fixtures', '-max_len=12000'],
    'ring': ['-max_len=1024'],
  }
    fuzzer = executable(
      'fuzz-trace-' + name, 'fuzz.c', 'fuzz_@0@.c'.format(name), '../../lib/trace/schema.c',
      dependencies: [trace_reader_dep, fuzzer_dep],
    )
    test(
      'fuzz-trace-' + name, fuzz_runner,
      args: [fuzzer, arguments, '-close_fd_mask=2'], suite: 'fuzz', timeout: 120,
    )
  endforeach
endif
