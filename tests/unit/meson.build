subdir('core')
subdir('binary')
subdir('arch')
subdir('unwind')
subdir('export')
subdir('session')
subdir('top')
subdir('trace')
if 'heap' in agents
  subdir('heap')
endif
