resolve_uses = [cpython, profile]
resolve_sources = files(
  'compiled_names.c',
  'compiled_symbol.c',
  'cython_source.c',
  'jit_frames.c',
  'kernel_names.c',
  'markers.c',
  'merge.c',
  'native_names.c',
  'nuitka_frames.c',
  'origin.c',
  'pauses.c',
  'python_names.c',
  'resolver.c',
  'source_file.c',
  'sources.c',
  'stack_builder.c',
)
resolve = declare_dependency(
  link_with: static_library('resolve', resolve_sources, dependencies: resolve_uses),
  dependencies: resolve_uses,
)
