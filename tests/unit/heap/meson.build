agent = meson.project_source_root() / 'src/agent/heap'
heap_tests = {
  'eh_frame': files(agent / 'eh_frame.c'),
  'tables': files(agent / 'blocks.c', agent / 'pages.c', agent / 'ranges.c'),
}
foreach name, sources : heap_tests
  program = executable('test_heap_' + name, 'test_' + name + '.c', sources, dependencies: [unwind, cmocka])
  test('heap_' + name, program, suite: 'heap', timeout: 120)
endforeach
