python = import('python').find_installation()

if get_option('wheel') or get_option('python.purelibdir') != ''
  module_dir = python.get_install_dir(pure: true)
else
  # Meson's own choice under /usr/local is a folder that Debian's Python does not search.
  module_dir = run_command(python, '-c', '''
import os, site, sys
lib = os.path.join(sys.argv[1], "lib")
searched = [folder for folder in site.getsitepackages() if folder.startswith(lib)]
print(searched[0] if searched else "%s/python%d.%d/site-packages" % (lib, *sys.version_info[:2]))
''', get_option('prefix'), check: true).stdout().strip()
endif

install_data('_pyprof_driver.py', 'pysamprof.py', install_dir: module_dir)
install_data('pyprof/__init__.py', 'pyprof/memtrace.py', 'pyprof/py.typed', install_dir: module_dir / 'pyprof')
