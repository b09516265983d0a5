# An agent runs inside the target, so it is never sanitized, and it binds its symbols before any hook can run.
agent_link = declare_dependency(
  link_whole: static_library('link', 'agent_socket.c', 'entered.c', 'exec.c', 'interpreter.c', 'main_thread.c', 'preloaded.c',
    'program.c', 'start_stop.c', 'shutdown_guard.c', 'lifecycle.c',
    include_directories: includes, c_args: ['-fno-sanitize=all'], gnu_symbol_visibility: 'hidden',
    implicit_include_directories: false, # or our link.h would hide the system's
  ),
  include_directories: includes,
  compile_args: ['-fno-sanitize=all', '-flto', '-fno-tree-vectorize', '-DMEMORY_IS_OWN'],
  link_args: ['-fno-sanitize=all', '-flto', '-Wl,-z,now', '-Wl,-z,nodelete'],
  dependencies: [dependency('threads'), cc.find_library('dl')],
)

# Each kind's folder adds its name and sources. The top folder builds them, so that they lie beside the program.
agents = {}
subdir('calls')
if cpu == 'x86_64'
  subdir('heap')
endif
