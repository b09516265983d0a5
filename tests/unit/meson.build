subdir('core')
subdir('native')
subdir('export')
