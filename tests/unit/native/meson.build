native_fixtures = custom_target('native_fixtures',
  output: 'built',
  command: [files('fixtures/build'), files('../../workloads/sandwich.c'), '@OUTPUT@'],
  depend_files: files('fixtures/busy.c', 'fixtures/kernels.S', 'fixtures/names.cpp', 'fixtures/names.rs', 'fixtures/parts.c'),
)

native_test_uses = [native, cmocka, dependency('libunwind-ptrace'), dependency('libunwind-generic'), cc.find_library('dl')]
native_support = static_library('native_support', 'child.c', 'fixture.c',
  c_args: '-DFIXTURES="@0@"'.format(native_fixtures.full_path()),
  dependencies: native_test_uses,
)

native_tests = ['corrupt', 'decode', 'files', 'inference', 'names', 'parts', 'perf_map', 'unwind']
if host_machine.cpu_family() == 'x86_64'
  native_tests += 'instruction_kind'
endif
foreach name : native_tests
  program = executable('test_' + name, 'test_' + name + '.c', link_with: native_support, dependencies: native_test_uses)
  test(name, program, suite: 'native', depends: native_fixtures, timeout: 300)
endforeach
