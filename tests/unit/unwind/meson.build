unwind_test_uses = [binary_fixture]
unwind_tests = ['unwind_aarch64']
if cpu == 'x86_64'
  unwind_test_uses += [dependency('libunwind-ptrace'), dependency('libunwind-generic')]
  unwind_test_uses += declare_dependency(
    link_with: static_library('unwind_child', 'child.c', dependencies: unwind_test_uses),
  )
  unwind_tests = ['garbage_stacks', 'inference', 'unwind']
endif
foreach name : unwind_tests
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: unwind_test_uses)
  test(name, program, suite: 'unwind', depends: binary_fixtures, timeout: 300)
endforeach
