subdir('rig')

rig_test_deps = [rig_dep, engine_dep, criterion_dep]
rig_env = {'RPCRDMA_TEST_HOST': '127.0.0.1'}

oracle = executable(
  'oracle', 'cqes.c', 'oracle.c', 'refusals.c', 'rings.c', 'wqes.c', '../driver/fixture.c',
  dependencies: rig_test_deps,
)
test('oracle', oracle, env: rig_env, suite: 'mlx5', timeout: 600)

# The first pairing runs no code of pmd/mlx5: it holds the model itself to stock libmlx5.
pairing = executable(
  'pairing', 'calls.c', 'pairing.c', driver_suite_sources, dependencies: rig_test_deps,
)
foreach ends : [['verbs', 'verbs'], ['mlx5', 'mlx5'], ['mlx5', 'verbs'], ['verbs', 'mlx5']]
  env = rig_env + {'RPCRDMA_TEST_CLIENT': ends[0], 'RPCRDMA_TEST_SERVER': ends[1]}
  test('-to-'.join(ends), pairing, env: env, suite: 'mlx5', timeout: 600)
endforeach

# Counts mean something only for the shipped optimisation, and valgrind cannot run a sanitizer.
# LTO would flatter the direct driver, by fitting it to this one caller.
uninstrumented = ['-O3', '-fno-lto', '-fno-sanitize=all']
instructions = executable(
  'instructions', 'instructions.c', 'rings.c', '../../lib/base/error.c', mlx5_datapath_sources,
  rig_sources,
  c_args: rig_args + uninstrumented,
  link_args: uninstrumented,
  include_directories: internal_include,
  dependencies: engine_deps,
)
test(
  'instructions', find_program('count-instructions'),
  args: instructions, suite: 'mlx5', timeout: 600,
)

include_args = []
foreach folder : ['lib/include', 'lib', 'pmd']
  include_args += '-I' + meson.project_source_root() / folder
endforeach
test(
  'arm64', find_program('cross-compile'),
  args: [strict_args, include_args, mlx5_datapath_sources], suite: 'mlx5', timeout: 600,
)

if get_option('apps')
  test(
    'selftest', find_program('selftest'),
    args: [rpcrdma_bench, rig_preload], suite: 'mlx5', timeout: 600,
  )
  test(
    'mlx5-on-another-device', find_program('../guest/run'),
    args: ['--', files('other-device'), rpcrdma_bench],
    suite: 'guest', is_parallel: false, timeout: 900,
  )
endif
