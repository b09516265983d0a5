dump_uses = [capture, resolve, dependency('libcjson')]
dump = declare_dependency(
  link_with: static_library('dump',
    'core.c', 'core_file.c', 'core_memory.c', 'dump.c', 'json.c', 'live.c', 'sender.c', 'text.c',
    dependencies: dump_uses,
  ),
  dependencies: dump_uses,
)
