criterion_dep = dependency('criterion', include_type: 'system')

# Both are built in every configuration, so that they are compiled and linted like the rest.
tsan_runner = static_library('tsan-runner', 'tsan_runner.c', dependencies: criterion_dep)
teardown = static_library('teardown', 'teardown.c', override_options: 'b_lto=false')
if get_option('b_sanitize') == 'thread'
  criterion_dep = declare_dependency(link_whole: tsan_runner, dependencies: criterion_dep)
else
  criterion_dep = declare_dependency(
    link_with: teardown,
    link_args: '-Wl,--wrap=criterion_internal_test_teardown,--wrap=criterion_abort_test',
    dependencies: criterion_dep,
  )
endif
