heap_uses = [resolve]
heap = declare_dependency(
  link_with: static_library('heap', 'census.c', 'pools.c', 'resident.c', 'stacks.c', 'weights.c', dependencies: heap_uses),
  dependencies: heap_uses,
)
