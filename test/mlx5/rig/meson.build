rig_sources = files('cm.c', 'files.c', 'nic.c', 'objects.c', 'uverbs.c')
rig_args = ['-DRIG_SYSFS="@0@"'.format(meson.current_source_dir() / 'sysfs')]
rig_lib = static_library(
  'rig', rig_sources, c_args: rig_args, include_directories: internal_include, pic: true,
)

# Whole, since nothing in a program refers to what it replaces in libc.
rig_dep = declare_dependency(link_whole: rig_lib, dependencies: threads_dep)

# For LD_PRELOAD, under a program that knows nothing of it.
rig_preload = shared_module('rig-preload', dependencies: rig_dep)
