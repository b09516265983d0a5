agents += {'heap': files(
  'agent.c', 'blocks.c', 'codes.c', 'eh_frame.c', 'free_lists.c', 'hooks.c', 'hooks_python.c', 'records.c',
  'allocations.c', 'loaded_file.c', 'lock.c', 'mappings.c', 'modules.c', 'native.c', 'pages.c', 'patch.c', 'pool_arrow.c',
  'pool_polars.c', 'pools.c', 'python.c', 'ranges.c', 'resident.c', 'sites.c', 'totals.c', 'workers.c',
  '../../cpython/frames.c', '../../cpython/strings.c', '../../util/bytes.c',
)}
