subdir('core')
subdir('native')
subdir('export')
subdir('session')
subdir('top')
subdir('trace')
if 'heap' in agents
  subdir('heap')
endif
