cpython_uses = [unwind]
cpython_sources = files(
  'awaits.c',
  'code.c',
  'dict.c',
  'frames.c',
  'layout.c',
  'lines.c',
  'linux/layout_table.c',
  'locals.c',
  'objects.c',
  'repr.c',
  'runtime.c',
  'secrets.c',
  'sequence.c',
  'stack.c',
  'strings.c',
  'task_offsets.c',
  'task_registry.c',
  'tasks.c',
  'thread_names.c',
  'tstate.c',
  'tstates.c',
)
cpython = declare_dependency(
  link_with: static_library('cpython', cpython_sources, dependencies: cpython_uses),
  dependencies: cpython_uses,
)
