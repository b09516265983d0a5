subdir('core')
subdir('binary')
subdir('arch')
subdir('unwind')
subdir('export')
subdir('scripted')
subdir('sampler')
subdir('session')
subdir('top')
subdir('trace')
if 'heap' in agents
  subdir('heap')
endif
