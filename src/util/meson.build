util_uses = [declare_dependency(include_directories: includes), dependency('libxxhash'), cc.find_library('unistring')]
util_sources = files(
  'alloc.c',
  'arena.c',
  'bytes.c',
  'command_line.c',
  'error.c',
  'json.c',
  'map.c',
  'message.c',
  'text.c',
  'vec.c',
)
util = declare_dependency(
  link_with: static_library('util', util_sources, dependencies: util_uses),
  dependencies: util_uses,
)
