memtrace_uses = [session, valgrind_host, dependency('libzstd')]
memtrace_sources = files(
  'cache.c',
  'decoder.c',
  'linux/run.c',
  'print_file.c',
  'printer.c',
  'reader.c',
  'regions.c',
  'source.c',
  'steps.c',
  'summary.c',
  'summary_text.c',
  'writer.c',
)
memtrace = declare_dependency(
  link_with: static_library('memtrace', memtrace_sources, dependencies: memtrace_uses),
  dependencies: memtrace_uses,
)
