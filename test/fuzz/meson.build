if not get_option('fuzz')
  subdir_done()
endif

fuzz_harness = static_library(
  'harness', 'answers.c', 'calls.c', 'input.c', 'puppet.c', 'script.c', dependencies: engine_dep,
)

foreach name : ['transport', 'private_data', 'rpc', 'server', 'client', 'rings']
  fuzzer = executable(
    'fuzz-' + name, 'fuzz_@0@.c'.format(name),
    link_with: fuzz_harness, dependencies: [engine_dep, fuzzer_dep],
  )
  test('fuzz-' + name, fuzz_runner, args: [fuzzer, '-max_len=1024'], suite: 'fuzz', timeout: 300)
endforeach
