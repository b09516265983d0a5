foreach name : cpu == 'x86_64' ? ['decode', 'instruction_kind'] : ['cpu_aarch64']
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: binary_fixture)
  test(name, program, suite: 'arch', depends: binary_fixtures, timeout: 300)
endforeach
