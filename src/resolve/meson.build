resolve_uses = [cpython, profile]
resolve = declare_dependency(
  link_with: static_library('resolve',
    'kernel_names.c', 'markers.c', 'merge.c', 'native_names.c', 'python_names.c', 'resolver.c', 'weaver.c',
    'sources.c',
    dependencies: resolve_uses,
  ),
  dependencies: resolve_uses,
)
