foreach name : ['file', 'summary']
  program = executable('test_trace_' + name, 'test_' + name + '.c', dependencies: [memtrace, cmocka])
  test(name, program, suite: 'trace', timeout: 120)
endforeach
