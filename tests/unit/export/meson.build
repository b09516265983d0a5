export_fixture = static_library('export_fixture', 'fixture.c', dependencies: [export, cmocka])

foreach name : ['call_tree', 'flamegraph', 'formats', 'html', 'label', 'raw', 'speedscope']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: export_fixture, dependencies: [export, cmocka])
  test(name, program, suite: 'export')
endforeach
