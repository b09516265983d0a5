core_tests = ['cgroup', 'command_line', 'compiled', 'cpu_budget', 'map', 'merge', 'sample_timer', 'python_names', 'resolver', 'stream', 'text']
core_tests += bpf_uses.length() > 0 ? ['process_map'] : []
core_tests += cpu == 'x86_64' ? ['seccomp'] : []
foreach name : core_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [sampler, resolve, inject, cmocka])
  test(name, program, suite: 'core', timeout: 120)
endforeach
