foreach name : ['ranking', 'view']
  program = executable('test_top_' + name, 'test_' + name + '.c', dependencies: [top, cmocka])
  test(name, program, suite: 'top')
endforeach
