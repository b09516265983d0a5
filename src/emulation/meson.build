valgrind = dependency('valgrind', version: '>=3.19',
  required: get_option('valgrind').require(cpu == 'x86_64', error_message: 'the tool is for x86-64 only'))
valgrind_platform = valgrind.found() ? valgrind.get_variable('platform') : 'absent'

emulation_uses = [resolve]
emulation = declare_dependency(
  link_with: static_library('emulation',
    'command.c', 'counts.c', 'emulation.c', 'names.c', 'program.c',
    c_args: '-DVALGRIND_PLATFORM="@0@"'.format(valgrind_platform),
    dependencies: emulation_uses,
  ),
  dependencies: emulation_uses,
)
