export_uses = [profile, pprof_messages, dependency('zlib')]
export_sources = [
  'callgrind.c',
  'chrometrace.c',
  'csv.c',
  'export.c',
  'formats.c',
  'leak_list.c',
  'pprof.c',
  'pstats.c',
  'pyprof.c',
  'raw.c',
  'speedscope.c',
  'diff/diff.c',
  'flamegraph/flamegraph.c',
  'flamegraph/graph.c',
  'flamegraph/picture.c',
  'flamegraph/xml.c',
  'text/callers.c',
  'text/calls.c',
  'text/functions.c',
  'text/heading.c',
  'text/leaks.c',
  'text/native.c',
  'text/outline.c',
  'text/ranks.c',
  'text/table.c',
  'text/text.c',
  'text/tree.c',
  embed.process('flamegraph/standalone.xhtml'),
]

# The SVG file and the HTML report each embed one style sheet and one script, which begin with the flame graph viewer.
viewer_css = files('flamegraph/viewer/viewer.css')
viewer_js = files('flamegraph/viewer/common.js', 'flamegraph/viewer/tree.js', 'flamegraph/viewer/viewer.js')
bundles = {'svg.css': [viewer_css, 'flamegraph/standalone.css'], 'svg.js': [viewer_js, 'flamegraph/standalone.js']}
subdir('html')
foreach name, parts : bundles
  export_sources += embed.process(custom_target(input: parts, output: name, command: ['cat', '@INPUT@'], capture: true))
endforeach

export = declare_dependency(
  link_with: static_library('export', export_sources, dependencies: export_uses),
  dependencies: export_uses,
)
