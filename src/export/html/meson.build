export_sources += files(
  'about.c',
  'code.c',
  'grid.c',
  'html.c',
  'lanes.c',
  'memory.c',
  'ranks.c',
  'stacks.c',
  'timeline.c',
)
export_sources += embed.process('page/head.html', 'page/body.html')
bundles += {
  'page.css': [viewer_css, files('page/theme.css', 'page/layout.css', 'page/tables.css')],
  'page.js': [viewer_js, files(
    'page/dom.js', 'page/words.js', 'page/profile.js', 'page/header.js', 'page/timeline.js', 'page/memory.js',
    'page/ranks.js', 'page/flame.js', 'page/mix.js', 'page/table.js', 'page/source.js', 'page/details.js',
    'page/main.js',
  )],
}
