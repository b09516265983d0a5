valgrind = dependency('valgrind', version: '>=3.19',
  required: get_option('valgrind').require(cpu == 'x86_64', error_message: 'the tool is for x86-64 only'))
valgrind_platform = valgrind.found() ? valgrind.get_variable('platform') : 'absent'

valgrind_host_uses = [session]
valgrind_host = declare_dependency(
  link_with: static_library('valgrind_host',
    'emulation.c', 'names.c', 'program.c', 'valgrind_run.c',
    c_args: '-DVALGRIND_PLATFORM="@0@"'.format(valgrind_platform),
    dependencies: valgrind_host_uses,
  ),
  dependencies: valgrind_host_uses,
)
