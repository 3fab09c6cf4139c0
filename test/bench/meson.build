test(
  'lcore',
  executable(
    'test-lcore', 'lcore.c',
    dependencies: [criterion_dep, rpcrdma_dep, dpdk_dep],
  ),
  suite: 'bench',
  timeout: 300,
)

test(
  'bench-parts',
  executable(
    'test-bench-parts', 'parts.c', '../../apps/bench/pair.c', '../../apps/bench/pattern.c',
    dependencies: [criterion_dep, app_dep],
  ),
  suite: 'bench',
  timeout: 300,
)

relay = executable('relay', 'relay.c', dependencies: app_dep)
foreach topic : ['usage', 'config', 'runs', 'verify', 'features']
  test(
    'bench-' + topic,
    find_program('python3'),
    args: ['-B', files('test_@0@.py'.format(topic))],
    env: {
      'RPCRDMA_BENCH': rpcrdma_bench.full_path(),
      'RPCRDMA_FEATURES': bench_features.full_path(),
      'RPCRDMA_RELAY': relay.full_path(),
      'RPCRDMA_STATIC_EAL': get_option('static_eal').to_string(),
    },
    depends: [rpcrdma_bench, bench_features, relay],
    suite: 'bench',
    timeout: 600,
  )
endforeach
