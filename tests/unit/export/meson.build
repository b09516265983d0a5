export_fixture = static_library('export_fixture', 'fixture.c', dependencies: [export, cmocka])

foreach name : ['amount', 'call_tree', 'chrometrace', 'flamegraph', 'formats', 'functions', 'html', 'label', 'raw', 'speedscope', 'text']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: export_fixture, dependencies: [export, cmocka])
  test(name, program, suite: 'export')
endforeach
