util_uses = [declare_dependency(include_directories: includes), dependency('libxxhash'), cc.find_library('unistring')]
util = declare_dependency(
  link_with: static_library('util',
    'alloc.c', 'arena.c', 'bytes.c', 'command_line.c', 'error.c', 'map.c', 'text.c', 'vec.c',
    dependencies: util_uses,
  ),
  dependencies: util_uses,
)
