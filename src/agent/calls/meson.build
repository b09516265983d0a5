agents += {'calls': files(
  'call_slots.c', 'callables.c', 'functions.c', 'gateways.c', 'monitoring.c', 'namesakes.c', 'open_calls.c',
  'profile_function.c', 'profiling.c', 'python.c', 'agent.c', 'shadow.c', 'stopwatch.c', 'suspension.c',
  'text.c', 'threads.c', 'ticks_' + cpu + '.c', 'tree.c',
  '../../cpython/frames.c', '../../cpython/strings.c',
)}
