# The model NIC, a self-checking workload and the hosts that run it; see docs/reliability.md.
fault_include = [test_include, include_directories('.')]
fault_lib = static_library(
  'fault',
  'dice.c', 'heap.c', 'require.c', 'world.c',
  'load/host.c', 'load/job.c', 'load/plan.c', 'load/service.c', 'load/traffic.c',
  'nic/driver.c', 'nic/keys.c', 'nic/links.c', 'nic/queues.c', 'nic/work.c',
  dependencies: engine_dep,
  include_directories: fault_include,
)
wrapped = ['malloc', 'calloc', 'aligned_alloc', 'strdup', 'free', 'mmap64', 'munmap']
fault_dep = declare_dependency(
  link_whole: fault_lib,
  link_args: '-Wl,--wrap=' + ',--wrap='.join(wrapped),
  dependencies: engine_dep,
  include_directories: fault_include,
)

test(
  'model NIC',
  executable(
    'conformance', 'nic/conformance.c', driver_suite_sources,
    dependencies: [fault_dep, criterion_dep],
  ),
  suite: 'fault',
  timeout: 300,
)

simulate = executable(
  'simulate', 'simulation/callers.c', 'simulation/main.c', 'simulation/seed.c',
  dependencies: fault_dep,
)
test('simulation', simulate, args: '0+2000', suite: 'fault', timeout: 900)

test(
  'scenes',
  executable(
    'test-scenes', 'scenes/events.c', 'scenes/history.c', 'scenes/scene.c', 'scenes/sharing.c',
    'scenes/silence.c',
    dependencies: [fault_dep, criterion_dep],
  ),
  suite: 'fault',
  timeout: 900,
)

stage_dep = declare_dependency(
  link_whole: static_library(
    'stage', 'shm/stage.c', dependencies: engine_dep, include_directories: fault_include,
  ),
  link_args: '-Wl,--wrap=geteuid',
  dependencies: fault_dep,
)
actor = executable('actor', 'shm/actor.c', dependencies: stage_dep)
on_stage = {
  'env': {'RPCRDMA_ACTOR': actor.full_path()}, 'depends': actor, 'suite': 'fault', 'timeout': 900,
}
test(
  'shm faults',
  executable('test-shm', 'shm/memory.c', 'shm/peers.c', dependencies: [stage_dep, criterion_dep]),
  kwargs: on_stage,
)
soak = executable(
  'soak', 'shm/soak.c',
  c_args: '-DSANITIZED=@0@'.format(get_option('b_sanitize') != 'none'),
  dependencies: stage_dep,
)
test('soak', soak, args: '3', kwargs: on_stage)

if get_option('apps')
  test('server kills', find_program('shm/kills'), args: rpcrdma_bench, suite: 'fault', timeout: 900)
endif
