agents += {'calls': files(
  'functions.c', 'gateways.c', 'monitoring.c', 'profile_function.c', 'profiling.c', 'python.c', 'session.c', 'shadow.c',
  'stopwatch.c', 'table.c', 'threads.c', 'ticks_' + cpu + '.c', 'tree.c',
  '../../cpython/frames.c', '../../cpython/strings.c',
)}
