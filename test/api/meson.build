api_suite = executable(
  'api',
  'backchannel.c', 'calls.c', 'connections.c', 'exchange.c', 'foreign_chunks.c',
  'foreign_client.c', 'foreign_server.c', 'memory.c', 'options.c', 'pools.c', 'queues.c',
  'refusals.c', 'replies.c', 'shapes.c',
  c_args: '-Wno-missing-field-initializers',
  dependencies: support_dep,
)
test('api', api_suite, suite: 'api', timeout: 1200)
guest_programs += [['api', api_suite]]
