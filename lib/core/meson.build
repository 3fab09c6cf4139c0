engine_sources += files(
  'completion.c', 'control.c', 'device.c', 'endpoint.c', 'engine.c', 'idle.c', 'inbox.c',
  'layout.c', 'link.c', 'listener.c', 'liveness.c', 'memory.c', 'poll.c', 'port.c', 'queue.c',
  'send_queue.c', 'stats.c',
)
