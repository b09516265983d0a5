arch_uses = [util]
arch_sources = files('linux/abi_' + cpu + '.c', 'decode_' + cpu + '.c')
if cpu == 'x86_64'
  arch_uses += cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
  arch_sources += files('cpu_x86_64.c', 'instruction_kind_x86_64.c')
else
  arch_sources += files('instruction_kind_unknown.c')
endif
arch = declare_dependency(
  link_with: static_library('arch', arch_sources, dependencies: arch_uses),
  dependencies: arch_uses,
)
