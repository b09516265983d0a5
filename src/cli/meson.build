cli_sources = files(
  'doctor.c',
  'dump.c',
  'flags.c',
  'main.c',
  'message.c',
  'output.c',
  'record.c',
  'record_options.c',
  'sampling_options.c',
  'session.c',
  'summary.c',
  'top.c',
)
