# Compiler settings, and the libraries that more than one folder uses.
cc = meson.get_compiler('c')

add_project_arguments('-D_GNU_SOURCE', language: 'c')
# Headers and trace records are cheaper as plain stores than gathered into vectors.
add_project_arguments(
  cc.get_supported_arguments('-fno-plt', '-fno-semantic-interposition', '-fno-tree-slp-vectorize'),
  language: 'c',
)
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
dpdk_headers_dep = dpdk.partial_dependency(compile_args: true, includes: true)
dpdk_libs = {}
foreach part : ['eal', 'ring', 'telemetry']
  dpdk_libs += {
    part: cc.find_library('rte_' + part, dirs: dpdk.get_variable(pkgconfig: 'libdir')),
  }
endforeach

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
