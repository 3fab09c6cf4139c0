test(
  'wire',
  executable(
    'wire', 'address.c', 'private_data.c', 'rpc.c', 'transport.c', 'xdr.c',
    dependencies: support_dep,
  ),
  suite: 'wire', timeout: 300,
)
