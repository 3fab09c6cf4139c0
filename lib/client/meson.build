engine_sources += files(
  'client.c', 'keys.c', 'marshal.c', 'receive.c', 'requester.c', 'results.c', 'scan.c',
  'shortcuts.c', 'submit.c',
)
