engine_sources += files(
  'address.c', 'datapath.c', 'device.c', 'driver.c', 'event.c', 'key.c', 'link.c', 'port.c',
)
engine_deps += [
  dependency('libibverbs', include_type: 'system'),
  dependency('librdmacm', include_type: 'system'),
]
