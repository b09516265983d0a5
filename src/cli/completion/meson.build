cli_sources += [files('values.c', 'words.c'), embed.process(files('_pyprof', 'pyprof.bash', 'pyprof.fish'))]

install_data('pyprof.bash', install_dir: share_dir / 'bash-completion/completions')
install_data('pyprof.fish', install_dir: share_dir / 'fish/vendor_completions.d')
install_data('_pyprof', install_dir: share_dir / 'zsh/site-functions')
