engine_sources += files(
  'driver.c', 'events.c', 'link.c', 'poll.c', 'port.c', 'post.c', 'receive.c', 'socket.c',
  'windows.c',
)
