guest_run = find_program('run')
guest_programs_script = files('programs')

programs = []
foreach program : guest_programs
  programs += program
endforeach

test(
  'programs', guest_run,
  args: ['--timeout', '900', '--', guest_programs_script, programs],
  suite: 'guest', is_parallel: false, timeout: 1200,
)
test(
  'driver-6.1', guest_run,
  args: ['--kernel', '6.1', '--', guest_programs_script, 'driver', verbs_suite],
  suite: 'guest', is_parallel: false, timeout: 1200,
)
