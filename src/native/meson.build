native_uses = [os, dependency('libelf'), dependency('libdw'), dependency('zlib'), cc.find_library('iberty')]
native_sources = files(
  'address_space.c',
  'debug_file.c',
  'debug_info.c',
  'elf_file.c',
  'elf_symbols.c',
  'expression.c',
  'frame_rule.c',
  'function_start.c',
  'mapped_file.c',
  'module.c',
  'plt.c',
  'range_index.c',
  'references.c',
  'regular_file.c',
  'source.c',
  'symbol_name.c',
  'symbols.c',
  'unwind.c',
  'unwind_record.c',
)
native = declare_dependency(
  link_with: static_library('native', native_sources, dependencies: native_uses),
  dependencies: native_uses,
)
