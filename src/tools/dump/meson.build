dump_uses = [sampler, resolve, dependency('libcjson')]
dump_sources = files(
  'linux/core.c',
  'linux/core_file.c',
  'linux/core_memory.c',
  'dump.c',
  'json.c',
  'live.c',
  'sender.c',
  'text.c',
)
dump = declare_dependency(
  link_with: static_library('dump', dump_sources, dependencies: dump_uses),
  dependencies: dump_uses,
)
