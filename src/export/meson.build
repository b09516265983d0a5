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
  'export.c',
  'pprof.c',
  'pstats.c',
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
  'text/heading.c',
  'text/leak_places.c',
  'text/leaks.c',
  'text/native.c',
  'text/outline.c',
  'text/ranks.c',
  'text/table.c',
  'text/text.c',
  'text/tree.c',
  pprof_messages,
  embed.process('flamegraph/viewer.css', 'flamegraph/viewer.js', 'flamegraph/viewer.xhtml'),
]
subdir('html')
export = declare_dependency(
  link_with: static_library('export', export_sources, dependencies: export_uses),
  dependencies: export_uses,
)
