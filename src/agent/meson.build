# An agent runs inside the target, so it is never sanitized, and it binds its symbols before any hook can run.
agent_link = declare_dependency(
  link_whole: static_library('agent', 'agent_socket.c', 'attached.c', 'exec.c', 'interpreter.c', 'main_thread.c', 'preloaded.c',
    'program.c', 'start_stop.c', 'shutdown_guard.c', 'lifecycle.c',
    include_directories: includes, c_args: ['-fno-sanitize=all'], gnu_symbol_visibility: 'hidden',
  ),
  include_directories: includes,
  compile_args: ['-fno-sanitize=all', '-flto', '-fno-tree-vectorize', '-DMEMORY_IS_OWN'],
  link_args: ['-fno-sanitize=all', '-flto', '-Wl,-z,now', '-Wl,-z,nodelete'],
  dependencies: [dependency('threads'), cc.find_library('dl')],
)

# Each agent's folder adds its name and sources. The top meson.build links them, so that they land next to the program.
agents = {}
subdir('calls')
if cpu == 'x86_64'
  subdir('heap')
endif
