agents += {'heap': files(
  'agent.c', 'blocks.c', 'codes.c', 'eh_frame.c', 'hooks.c', 'hooks_python.c', 'journal.c', 'ledger.c', 'lock.c',
  'modules.c', 'native.c', 'pages.c', 'patch.c', 'python.c', 'ranges.c', 'sites.c', 'totals.c',
  '../../cpython/frames.c', '../../cpython/strings.c',
)}
