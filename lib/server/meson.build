engine_sources += files(
  'arrive.c', 'compose.c', 'credits.c', 'listen.c', 'pull.c', 'reply.c', 'responder.c', 'transfer.c',
)
