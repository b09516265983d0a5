resolve_uses = [cpython, profile]
resolve = declare_dependency(
  link_with: static_library('resolve',
    'kernel_names.c', 'markers.c', 'merge.c', 'native_names.c', 'python_names.c', 'resolver.c', 'weaver.c',
    'compiled_names.c', 'compiled_symbol.c', 'cython_source.c', 'nuitka_frames.c',
    'origin.c', 'pauses.c', 'sources.c',
    dependencies: resolve_uses,
  ),
  dependencies: resolve_uses,
)
