# A program that links these supplies suite_driver(); see fixture.h.
driver_suite_sources = files('fixture.c', 'keys.c', 'links.c', 'sends.c')

verbs_suite = executable(
  'verbs', 'verbs.c', driver_suite_sources, dependencies: [engine_dep, criterion_dep],
)
guest_programs += [['driver', verbs_suite]]
