foreach layer : [
  'base', 'wire', 'mem', 'trace', 'driver', 'core', 'client', 'server', 'backchannel', 'lcore',
  'telemetry',
]
  subdir(layer)
endforeach

installed_engine_deps = engine_deps + dpdk_shared_libs
engine_deps += dpdk_dep

# Tests link this to reach the driver table; programs use rpcrdma_dep.
engine_lib = static_library(
  'engine',
  engine_sources,
  c_args: strict_args + ['-DRPCRDMA_VERSION="@0@"'.format(meson.project_version())],
  dependencies: engine_deps,
  include_directories: internal_include,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
engine_dep = declare_dependency(
  link_with: engine_lib,
  dependencies: engine_deps,
  include_directories: internal_include,
)

# The public API, linked statically so that LTO sees through it.
rpcrdma_dep = declare_dependency(link_with: engine_lib, include_directories: public_include)

subdir('tirpc')

# What gets installed. Each library is linked from its archive above, so it is compiled once.
api_groups = [
  'rpcrdma', 'api', 'auth', 'backchannel', 'client', 'engine', 'lcore', 'memory', 'queue', 'server',
  'stats', 'telemetry', 'tirpc', 'trace', 'xdr',
]
public_headers = {}
foreach group : api_groups
  public_headers += {group: files('include/rpcrdma' / group + '.h')}
  install_headers(public_headers[group], subdir: 'rpcrdma')
endforeach

# Internal names have no prefix. So a static library holds one object, linked beforehand (and
# optimised then, which leaves the user's compiler free), in which they are local.
prelink = cc.cmd_array() + ['-r', '-nostdlib']
if get_option('b_lto')
  prelink += cc.get_id() == 'gcc' ? ['-flto=auto', '-flinker-output=nolto-rel'] : ['-flto']
endif
objcopy = find_program('objcopy')
version_script = meson.current_source_dir() / 'rpcrdma.map'

libraries = [
  {
    'name': 'rpcrdma',
    'description': 'ONC RPC over RDMA on polled queues',
    'archive': engine_lib,
    'needs': installed_engine_deps,
    'requires': [],
    # Named one by one, since libdpdk.pc would give our users all of DPDK and its -march.
    'static_needs': [
      '-L' + dpdk_libdir, '-lrte_eal', '-lrte_ring', '-lrte_telemetry',
      '-lrdmacm', '-lmlx5', '-libverbs', '-lhugetlbfs', '-lnuma', '-pthread',
    ],
  },
  {
    'name': 'rpcrdma-tirpc',
    'description': 'libtirpc\'s CLIENT and SVCXPRT over RDMA',
    'archive': tirpc_lib,
    'needs': [threads_dep],
    'requires': ['rpcrdma', 'libtirpc'],
    'static_needs': [],
  },
]
installed_deps = {'libtirpc': libtirpc_dep}
foreach library : libraries
  name = library['name']
  required = []
  foreach other : library['requires']
    required += installed_deps[other]
  endforeach

  linked = custom_target(
    output: name + '-linked.o',
    input: library['archive'],
    command: [prelink, '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@'],
  )
  object = custom_target(
    output: name + '.o',
    input: linked,
    command: [objcopy, '--localize-hidden', '@INPUT@', '@OUTPUT@'],
  )
  static = static_library(name, object, dependencies: library['needs'], install: true)
  shared = shared_library(
    name, object,
    dependencies: [library['needs'], required],
    link_args: '-Wl,--version-script=' + version_script,
    link_depends: version_script,
    version: meson.project_version(),
    install: true,
  )
  import('pkgconfig').generate(
    name: name,
    description: library['description'],
    libraries: ['-L${libdir}', '-l' + name],
    libraries_private: library['static_needs'],
    requires: library['requires'],
  )

  # What dependency(name) gives a project that has this one as a subproject.
  installed_deps += {
    name: declare_dependency(
      link_with: get_option('default_library') == 'static' ? static : shared,
      dependencies: required,
      include_directories: public_include,
    ),
  }
  meson.override_dependency(name, installed_deps[name])
endforeach
