foreach name : ['compiled', 'ledger', 'map', 'merge', 'seccomp', 'stream', 'text']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [capture, resolve, visit, cmocka])
  test(name, program, suite: 'core', timeout: 120)
endforeach
