if not valgrind.found()
  subdir_done()
endif

tool_sources = files(
  'channel.c', 'codes.c', 'count.c', 'cpu_' + cpu + '.c', 'functions.c', 'client_memory.c',
  'instrument.c', 'ir.c', 'libc.c', 'main.c', 'phase.c', 'python.c', 'stack.c', 'trace.c', 'trace_log.c', 'tree.c',
  '../cpython/code.c', '../cpython/dict.c', '../cpython/frames.c', '../cpython/lines.c', '../cpython/objects.c',
  '../cpython/strings.c',
  '../util/arena.c', '../util/map.c', '../util/vec.c',
)

tool_libraries = []
foreach name : ['coregrind', 'vex', 'gcc-sup']
  tool_libraries += cc.find_library(name + '-' + valgrind_platform, dirs: valgrind.get_variable('libdir') / 'valgrind',
    static: true)
endforeach

tool_arch = valgrind.get_variable('arch')
tool_uses = declare_dependency(
  include_directories: includes,
  dependencies: [
    valgrind.partial_dependency(compile_args: true).as_system(), tool_libraries,
    cc.find_library('unistring', static: true),
  ],
  compile_args: [
    '-DVGA_@0@=1'.format(tool_arch), '-DVGO_linux=1', '-DVGP_@0@_linux=1'.format(tool_arch), '-DXXH_INLINE_ALL',
    '-U_FORTIFY_SOURCE', '-fno-stack-protector', '-fno-strict-aliasing', '-fno-pie', '-ffunction-sections',
  ],
  link_args: [
    '-static', '-no-pie', '-nostdlib', '-lgcc', '-Wl,--undefined=_start', '-Wl,--gc-sections',
    '-Wl,-Ttext-segment=' + valgrind.get_variable('valt_load_address'), '-Wl,--wrap=vgPlain_di_notify_mmap',
  ],
)
