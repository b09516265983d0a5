session_uses = [sampler, resolve, export]
session_sources = files(
  'atomic_file.c',
  'event_loop.c',
  'input_guard.c',
  'linux/control.c',
  'linux/snapshots.c',
  'output.c',
  'output_name.c',
  'output_set.c',
  'recorder.c',
  'session.c',
  'supervisor.c',
)
session = declare_dependency(
  link_with: static_library('session', session_sources, dependencies: session_uses),
  dependencies: session_uses,
)
