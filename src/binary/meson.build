binary_uses = [platform, dependency('libelf'), dependency('libdw'), dependency('zlib'), cc.find_library('iberty')]
binary_sources = files(
  'elf/cfi.c',
  'elf/debug_file.c',
  'elf/debug_info.c',
  'elf/elf_file.c',
  'elf/elf_symbols.c',
  'elf/expression.c',
  'elf/mapped_file.c',
  'elf/open.c',
  'elf/plt.c',
  'elf/source.c',
  'elf/unwind_record.c',
  'function_start.c',
  'linux/perf_map.c',
  'module.c',
  'module_names.c',
  'module_rules.c',
  'range_index.c',
  'references.c',
  'symbol_name.c',
  'symbols.c',
)
binary = declare_dependency(
  link_with: static_library('binary', binary_sources, dependencies: binary_uses),
  dependencies: binary_uses,
)
