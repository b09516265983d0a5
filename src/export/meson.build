export_uses = [profile, dependency('libcjson')]
export_sources = [
  'export.c',
  'raw.c',
  'speedscope.c',
  'flamegraph/flamegraph.c',
  'flamegraph/graph.c',
  'flamegraph/picture.c',
  'flamegraph/xml.c',
  'text/functions.c',
  'text/heading.c',
  'text/table.c',
  'text/text.c',
  embed.process('flamegraph/viewer.css', 'flamegraph/viewer.js', 'flamegraph/viewer.xhtml'),
]
subdir('html')
export = declare_dependency(
  link_with: static_library('export', export_sources, dependencies: export_uses),
  dependencies: export_uses,
)
