foreach name : ['compiled', 'ledger', 'map', 'merge', 'stream', 'text']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [capture, resolve, cmocka])
  test(name, program, suite: 'core', timeout: 120)
endforeach
