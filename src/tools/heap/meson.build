heap_uses = [agent_host]
heap_sources = files(
  'collector.c',
  'pools.c',
  'resident.c',
  'run.c',
  'stacks.c',
  'weights.c',
)
heap = declare_dependency(
  link_with: static_library('heap', heap_sources, dependencies: heap_uses),
  dependencies: heap_uses,
)
