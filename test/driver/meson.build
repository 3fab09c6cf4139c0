# A program that links these supplies suite_driver(); see fixture.h.
driver_suite_sources = files('fixture.c', 'keys.c', 'links.c', 'sends.c')
driver_suite_deps = [engine_dep, criterion_dep]

shm_suite = executable('shm', 'shm.c', driver_suite_sources, dependencies: driver_suite_deps)
test('driver-shm', shm_suite, suite: 'driver', timeout: 300)

verbs_suite = executable('verbs', 'verbs.c', driver_suite_sources, dependencies: driver_suite_deps)
guest_programs += [['driver', verbs_suite]]
