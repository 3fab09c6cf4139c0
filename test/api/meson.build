api_suite = executable('api', 'smoke.c', dependencies: support_dep)
test('api', api_suite, suite: 'api', timeout: 900)
