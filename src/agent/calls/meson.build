agents += {'calls': files(
  'call_slots.c', 'callables.c', 'functions.c', 'frame_hooks.c', 'monitoring.c', 'code_identity.c', 'open_calls.c',
  'profile_function.c', 'profiling.c', 'python.c', 'agent.c', 'call_stack.c', 'thread_timer.c', 'suspension.c',
  'text.c', 'threads.c', 'ticks_' + cpu + '.c', 'tree.c',
  '../../cpython/frames.c', '../../cpython/strings.c',
)}
