top_uses = [session, dependency('ncursesw')]
top_sources = files(
  'header.c',
  'keys.c',
  'pages.c',
  'plain.c',
  'ranking.c',
  'rows.c',
  'screen.c',
  'tally.c',
  'top.c',
  'view.c',
)
top = declare_dependency(
  link_with: static_library('top', top_sources, dependencies: top_uses),
  dependencies: top_uses,
)
