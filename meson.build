project('pyprof', 'c',
  version: '0.1.1',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPYPROF_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments('-Wshadow', '-Wformat=2', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla'),
  language: 'c',
)
includes = include_directories('include', 'src')

cpu = host_machine.cpu_family()
if host_machine.system() != 'linux' or cpu not in ['x86_64', 'aarch64']
  error('pyprof runs only on Linux, on x86-64 and aarch64')
endif

subdir('packaging')
subdir('src')

# The programs are built here, so that they lie side by side in the build folder.
pyprof = executable('pyprof', cli_sources,
  dependencies: [count, memtrace, record, report, top, dump, doctor, heap, calls],
  install: true,
)
foreach name, sources : agents
  shared_library('pyprof-' + name, sources, name_prefix: '', dependencies: agent_link, gnu_symbol_visibility: 'hidden',
    install: true, install_dir: companion_dir)
endforeach
if valgrind.found()
  executable('pyprof-valgrind-' + valgrind_platform, tool_sources, dependencies: tool_uses,
    override_options: ['b_sanitize=none', 'b_coverage=false', 'b_pie=false', 'b_lto=false', 'optimization=2'],
    install: true, install_dir: companion_dir)
endif
subdir('man')

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests/unit')
endif
if cmocka.found() or get_option('libfuzzer')
  subdir('tests/fuzz')
endif
