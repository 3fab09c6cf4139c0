if get_option('apps')
  trace_environment = {
    'TRACE': rpcrdma_trace.full_path(),
    'FIXTURES': meson.current_source_dir() / 'fixtures',
  }

  test(
    'trace',
    executable(
      'trace', 'damage.c', 'ftrace.c', 'recorder.c', 'show.c', 'stats.c', 'support.c',
      dependencies: [engine_dep, criterion_dep, glib_dep],
    ),
    env: trace_environment, depends: rpcrdma_trace, suite: 'trace', timeout: 300,
  )
endif
