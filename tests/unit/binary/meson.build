binary_fixtures = custom_target('binary_fixtures',
  output: 'built',
  command: [files('fixtures/build'), files('../../workloads/sandwich.c'), '@OUTPUT@', cpu],
  depend_files: files(
    'fixtures/busy.c', 'fixtures/kernels_' + cpu + '.S', 'fixtures/names.cpp', 'fixtures/names.rs', 'fixtures/parts.c',
  ),
)

# The tests of arch/ and unwind/ use the same fixtures.
fixture_uses = [unwind, cmocka, cc.find_library('dl'), dependency('threads')]
binary_fixture = declare_dependency(
  link_with: static_library('binary_fixture', 'fixture.c', dependencies: fixture_uses,
    c_args: '-DFIXTURES="@0@"'.format(binary_fixtures.full_path())),
  dependencies: fixture_uses,
)
foreach name : ['corrupt', 'files', 'names', 'parts', 'perf_map']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: binary_fixture)
  test(name, program, suite: 'binary', depends: binary_fixtures, timeout: 300)
endforeach
