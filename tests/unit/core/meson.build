foreach name : ['compiled', 'ledger', 'map', 'merge', 'python_names', 'seccomp', 'stream', 'text'] + (bpf_uses.length() > 0 ? ['roster'] : [])
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [capture, resolve, visit, cmocka])
  test(name, program, suite: 'core', timeout: 120)
endforeach
