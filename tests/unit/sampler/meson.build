foreach name : ['accounting', 'waiting', 'process_tree', 'survivors', 'thread_names']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: scripted), suite: 'sampler', timeout: 120)
endforeach
