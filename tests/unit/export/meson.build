export_fixture = static_library('export_fixture', 'fixture.c', dependencies: [export, cmocka])

# The tests read JSON and base64 back with other people's decoders.
decoders = [dependency('libcjson'), cc.find_library('resolv')]

foreach name : ['amount', 'call_tree', 'chrometrace', 'flamegraph', 'formats', 'functions', 'html', 'json', 'label', 'raw', 'speedscope', 'text']
  program = executable('test_' + name, 'test_' + name + '.c', link_with: export_fixture,
    dependencies: [export, cmocka, decoders])
  test(name, program, suite: 'export', priority: name == 'html' ? 1 : 0) # the slowest starts first
endforeach
