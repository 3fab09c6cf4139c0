engine_sources += files('arena.c', 'pool.c')
engine_deps += [cc.find_library('hugetlbfs'), dependency('numa')]
