trace_uses = [export, dependency('libzstd')]
trace_sources = [
  'cache.c',
  'decoder.c',
  'printer.c',
  'reader.c',
  'regions.c',
  'source.c',
  'steps.c',
  'summary.c',
  'summary_text.c',
  'writer.c',
]
trace = declare_dependency(
  link_with: static_library('trace', trace_sources, dependencies: trace_uses),
  dependencies: trace_uses,
)
