install_man(
  'pyprof.1',
  'pyprof-doctor.1',
  'pyprof-dump.1',
  'pyprof-record.1',
  'pyprof-top.1',
)
