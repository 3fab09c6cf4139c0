project(
  'rpcrdma', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true', 'b_lto=true'],
)

subdir('config')

# Each folder adds to these. lib/ comes last, since it links the drivers in.
engine_sources = []
engine_deps = [threads_dep]
subdir('pmd')
subdir('lib')

if get_option('apps')
  subdir('apps')
endif
if get_option('tests') and get_option('apps') and not meson.is_subproject()
  subdir('bench')
  subdir('test')
endif
subdir('docs')
