# Where everything is installed. In a wheel, meson's data folder stands for the prefix of the Python environment.
if get_option('wheel')
  companion_dir = get_option('datadir') / 'libexec/pyprof'
  share_dir = get_option('datadir') / 'share'
  man_dir = share_dir / 'man'
  companions_from_program = '../libexec/pyprof'
else
  companion_dir = get_option('libexecdir') / 'pyprof'
  share_dir = get_option('datadir')
  man_dir = get_option('mandir')
  companions_from_program = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
    '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / companion_dir,
    check: true,
  ).stdout().strip()
endif

install_data('../LICENSE', '../NOTICE', install_dir: share_dir / 'doc/pyprof')
