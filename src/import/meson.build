import_uses = [profile, pprof_messages, dependency('libcjson'), dependency('zlib'), cc.find_library('m')]
import_sources = [
  'call_graph.c',
  'collapsed.c',
  'collapsed_labels.c',
  'collapsed_lines.c',
  'decode.c',
  'frames.c',
  'import.c',
  'input.c',
  'input_set.c',
  'marshal.c',
  'pprof.c',
  'pstats.c',
  'recognise.c',
  'speedscope.c',
  'threads.c',
]
importing = declare_dependency(
  link_with: static_library('import', import_sources, dependencies: import_uses),
  dependencies: import_uses,
)
