# Compiler settings, and the libraries that more than one folder uses.
cc = meson.get_compiler('c')

add_project_arguments('-D_GNU_SOURCE', language: 'c')
# Headers and trace records are cheaper as plain stores than gathered into vectors.
add_project_arguments(
  cc.get_supported_arguments('-fno-plt', '-fno-semantic-interposition', '-fno-tree-slp-vectorize'),
  language: 'c',
)
# Lets a prefetch ask for a line to write. x86-64 CPUs that lack the instruction ignore it.
add_project_arguments(cc.get_supported_arguments('-mprfchw'), language: 'c')
# Plain -flto links on one core, and warns of it.
if get_option('b_lto') and cc.get_id() == 'gcc'
  add_project_link_arguments('-flto=auto', language: 'c')
endif

# For the product's own source; tests and generated code go without.
strict_args = cc.get_supported_arguments(
  '-Wconversion', '-Wformat=2', '-Wmissing-declarations', '-Wmissing-prototypes', '-Wpointer-arith',
  '-Wshadow', '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
)
if get_option('fatal_warnings')
  strict_args += '-Werror'
endif

public_include = include_directories('../lib/include')
internal_include = include_directories('../lib/include', '../lib', '../pmd')

threads_dep = dependency('threads')

# libdpdk.pc names every DPDK library; take its flags, and link only the parts in use.
dpdk = dependency('libdpdk', include_type: 'system')
dpdk_libdir = dpdk.get_variable(pkgconfig: 'libdir')

# A shared EAL loads every driver that is installed, and has no flag against it; a static one loads
# none. The installed libraries must share their host's EAL, but our own programs need not.
dpdk_parts = ['ring', 'eal', 'telemetry'] # each before what it needs
dpdk_shared_libs = []
foreach part : dpdk_parts
  dpdk_shared_libs += cc.find_library('rte_' + part, dirs: dpdk_libdir)
endforeach
dpdk_dep = declare_dependency(
  dependencies: [dpdk.partial_dependency(compile_args: true, includes: true), dpdk_shared_libs],
)
if get_option('static_eal') and get_option('apps')
  archives = []
  foreach part : dpdk_parts
    archives += cc.find_library('rte_' + part, dirs: dpdk_libdir, static: true)
  endforeach
  # Archives do not name what they need, which varies with DPDK's release: the linker picks it out.
  dpdk_dep = declare_dependency(dependencies: [archives, dpdk, dependency('numa')])
endif

# With -Dfuzz=true all code reports its coverage, and a target links fuzzer_dep for its main().
if get_option('fuzz')
  assert(cc.get_id() == 'clang', 'libFuzzer comes with clang: configure with CC=clang')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
  fuzzer_dep = declare_dependency(link_args: '-fsanitize=fuzzer')
  fuzz_runner = find_program('../scripts/fuzz')
endif

install_data(
  'laptop.ini', 'low-latency.ini', 'many-clients.ini', 'throughput.ini',
  install_dir: get_option('datadir') / 'rpcrdma',
)
