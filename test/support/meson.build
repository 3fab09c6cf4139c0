# The scripted peer is an end of the driver conformance suite, with RPC-over-RDMA words on top.
support_dep = declare_dependency(
  link_with: static_library(
    'support', 'node.c', 'peer.c', 'service.c', 'words.c', '../driver/fixture.c',
    dependencies: [engine_dep, criterion_dep],
    include_directories: test_include,
  ),
  dependencies: [engine_dep, criterion_dep],
  include_directories: test_include,
)
