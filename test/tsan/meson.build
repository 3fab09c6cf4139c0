# Built in every configuration, so that it is compiled and linted like the rest.
tsan_runner = static_library('tsan-runner', 'runner.c', dependencies: criterion_dep)
if get_option('b_sanitize') == 'thread'
  criterion_dep = declare_dependency(link_whole: tsan_runner, dependencies: criterion_dep)
endif
