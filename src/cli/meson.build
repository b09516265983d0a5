cli_sources = files(
  'agent_run.c',
  'commands.c',
  'doctor.c',
  'dump.c',
  'emulated.c',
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
