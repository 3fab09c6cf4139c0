# The decoder links none of the engine, so it runs where DPDK and rdma-core are not installed.
glib_dep = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
trace_reader_deps = [glib_dep, dependency('jansson')]
trace_reader_include = [internal_include, include_directories('.', '..')]

trace_reader_lib = static_library(
  'trace-reader',
  files(
    'align.c', 'calls.c', 'export_perfetto.c', 'follower.c', 'ftrace.c', 'ftrace_text.c',
    'kernel.c', 'map.c', 'merge.c', 'print.c', 'report.c', 'report_text.c', 'ring.c',
    'ring_stream.c', 'schema.c', 'show.c', 'source.c', 'stats.c', 'timelines.c', 'tracker.c',
    '../common/histogram.c', '../common/message.c', '../../lib/base/error.c',
    '../../lib/trace/globs.c',
  ),
  c_args: strict_args,
  dependencies: trace_reader_deps,
  include_directories: trace_reader_include,
)
trace_reader_dep = declare_dependency(
  link_with: trace_reader_lib,
  dependencies: trace_reader_deps,
  include_directories: trace_reader_include,
)

rpcrdma_trace = executable(
  'rpcrdma-trace',
  files('ctf_classes.c', 'export_ctf.c', 'main.c', 'options.c', '../../lib/trace/directory.c'),
  c_args: strict_args + ['-DRPCRDMA_VERSION="@0@"'.format(meson.project_version())],
  dependencies: [trace_reader_dep, dependency('babeltrace2', include_type: 'system')],
  install: true,
)
