import_uses = [profile, dependency('libcjson'), cc.find_library('m')]
importing = declare_dependency(
  link_with: static_library('import', 'collapsed.c', 'frames.c', 'input.c', 'speedscope.c', dependencies: import_uses),
  dependencies: import_uses,
)
