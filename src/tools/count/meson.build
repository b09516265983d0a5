count_uses = [session, valgrind_host]
count_sources = files(
  'counts.c',
  'run.c',
)
count = declare_dependency(
  link_with: static_library('count', count_sources, dependencies: count_uses),
  dependencies: count_uses,
)
