calls_uses = [agent_host]
calls_sources = files(
  'collector.c',
  'duplicate_names.c',
  'run.c',
  'tree_reader.c',
  'watch.c',
)
calls = declare_dependency(
  link_with: static_library('calls', calls_sources, dependencies: calls_uses),
  dependencies: calls_uses,
)
