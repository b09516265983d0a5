export_uses = [profile, dependency('libcjson'), dependency('libprotobuf-c'), dependency('zlib')]
pprof_messages = custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=' + meson.current_source_dir(), '--c_out=@OUTDIR@', 'pprof.proto'],
)
export_sources = [
  'callgrind.c',
  'chrometrace.c',
  'csv.c',
  'pprof.c',
  pprof_messages,
  'pstats.c',
  'export.c',
  'pyprof.c',
  'raw.c',
  'speedscope.c',
  'diff/diff.c',
  'flamegraph/changes.c',
  'flamegraph/flamegraph.c',
  'flamegraph/graph.c',
  'flamegraph/picture.c',
  'flamegraph/xml.c',
  'text/callers.c',
  'text/calls.c',
  'text/functions.c',
  'text/leak_places.c',
  'text/leaks.c',
  'text/native.c',
  'text/outline.c',
  'text/ranks.c',
  'text/tree.c',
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
