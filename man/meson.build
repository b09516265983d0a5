# Not install_man, whose folder meson-python cannot place in a wheel.
install_data(
  'pyprof.1',
  'pyprof-calls.1',
  'pyprof-count.1',
  'pyprof-diff.1',
  'pyprof-doctor.1',
  'pyprof-dump.1',
  'pyprof-heap.1',
  'pyprof-memtrace.1',
  'pyprof-merge.1',
  'pyprof-record.1',
  'pyprof-report.1',
  'pyprof-top.1',
  install_dir: man_dir / 'man1',
)
