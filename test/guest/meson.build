guest_run = find_program('run')
guest_options = {'suite': 'guest', 'is_parallel': false, 'timeout': 1800}
time_limit = ['--timeout', '1500']

costs = executable('costs', 'counts.c', 'cycles.c', dependencies: support_dep)
programs = ['costs', costs]
foreach program : guest_programs
  programs += program
endforeach

foreach name, args : {
  'programs': ['--', files('programs'), programs],
  'driver-6.1': ['--kernel', '6.1', '--', files('programs'), 'driver', verbs_suite],
  'calls': ['--nfsd', '--', files('calls'), rpcrdma_bench],
  'crowd': ['--', files('crowd'), rpcrdma_bench, nfsd],
  'faults': ['--', files('faults'), rpcrdma_bench],
}
  test(name, guest_run, args: [time_limit, args], kwargs: guest_options)
endforeach
test('cable', find_program('cable'), args: rpcrdma_bench, kwargs: guest_options)
