install_man('pyprof.1', 'pyprof-record.1')
