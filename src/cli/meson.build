cli_sources = files('flags.c', 'main.c', 'message.c', 'output.c', 'record.c', 'record_options.c', 'session.c', 'summary.c')
