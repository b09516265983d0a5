subdir('core')
subdir('native')
subdir('export')
subdir('top')
subdir('trace')
subdir('dump')
subdir('objects')
if 'heap' in agents
  subdir('heap')
endif
subdir('heap')
