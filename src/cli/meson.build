cli_sources = files(
  'commands.c',
  'doctor.c',
  'dump.c',
  'flags.c',
  'linux/agents.c',
  'linux/count.c',
  'main.c',
  'memtrace.c',
  'output_options.c',
  'record.c',
  'report.c',
  'target_options.c',
)
subdir('completion')
