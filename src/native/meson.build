native_uses = [os, dependency('libelf'), dependency('libdw'), dependency('zlib'), cc.find_library('iberty')]
native_sources = files(
  'address_space.c',
  'calls.c',
  'code_walk.c',
  'debug_file.c',
  'debug_info.c',
  'elf_file.c',
  'elf_symbols.c',
  'epilogue.c',
  'expression.c',
  'file_user.c',
  'frame_rule.c',
  'frame_step.c',
  'function_start.c',
  'mapped_file.c',
  'module.c',
  'perf_map.c',
  'plt.c',
  'process_root.c',
  'prologue.c',
  'range_index.c',
  'references.c',
  'regular_file.c',
  'site.c',
  'source.c',
  'symbol_name.c',
  'symbolic.c',
  'symbols.c',
  'unwind.c',
  'unwind_record.c',
)
if cpu == 'x86_64'
  native_uses += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
  native_sources += files('instruction_kind_x86_64.c')
else
  native_sources += files('instruction_kind_unknown.c')
endif
native = declare_dependency(
  link_with: static_library('native', native_sources, dependencies: native_uses),
  dependencies: native_uses,
)
