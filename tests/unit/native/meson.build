native_fixtures = custom_target('native_fixtures',
  output: 'built',
  command: [files('fixtures/build'), files('../../workloads/sandwich.c'), '@OUTPUT@', cpu],
  depend_files: files(
    'fixtures/busy.c', 'fixtures/kernels_' + cpu + '.S', 'fixtures/names.cpp', 'fixtures/names.rs', 'fixtures/parts.c',
  ),
)

native_test_uses = [unwind, cmocka, cc.find_library('dl'), dependency('threads')]
native_support_sources = ['fixture.c']
native_tests = ['corrupt', 'files', 'names', 'parts', 'perf_map']
if cpu == 'x86_64'
  native_test_uses += [dependency('libunwind-ptrace'), dependency('libunwind-generic')]
  native_support_sources += 'child.c'
  native_tests += ['decode', 'garbage_stacks', 'inference', 'instruction_kind', 'unwind']
else
  native_tests += ['cpu_aarch64', 'unwind_aarch64']
endif

native_support = static_library('native_support', native_support_sources,
  c_args: '-DFIXTURES="@0@"'.format(native_fixtures.full_path()),
  dependencies: native_test_uses,
)
foreach name : native_tests
  program = executable('test_' + name, 'test_' + name + '.c', link_with: native_support, dependencies: native_test_uses)
  test(name, program, suite: 'native', depends: native_fixtures, timeout: 300)
endforeach
