test(
  'mem', executable('mem', 'arena.c', 'pool.c', dependencies: support_dep),
  suite: 'mem', timeout: 300,
)
