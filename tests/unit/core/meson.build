core_tests = ['cgroup', 'command_line', 'compiled', 'ledger', 'map', 'merge', 'metronome', 'python_names', 'resolver', 'stream', 'text']
core_tests += bpf_uses.length() > 0 ? ['roster'] : []
core_tests += cpu == 'x86_64' ? ['seccomp'] : []
foreach name : core_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [capture, resolve, visit, cmocka])
  test(name, program, suite: 'core', timeout: 120)
endforeach
