libbpf = dependency('libbpf', version: '>=1.0', required: get_option('bpf'))
clang = find_program('clang', native: true, required: get_option('bpf'))

if libbpf.found() and clang.found()
  # -g gives the type information by which libbpf fits the program to the running kernel.
  bpf_object = custom_target('sampler.bpf.o',
    input: 'kernel/sampler.bpf.c',
    output: 'sampler.bpf.o',
    depfile: 'sampler.bpf.d',
    command: [
      clang, '-target', 'bpf', '-mcpu=v3', '-std=gnu11', '-O2', '-g', '-ffreestanding', '-Wall', '-Wextra',
      get_option('werror') ? ['-Werror'] : [],
      '-D__TARGET_ARCH_' + {'x86_64': 'x86', 'aarch64': 'arm64'}[cpu],
      '-fdebug-prefix-map=' + meson.project_source_root() + '=.', '-fdebug-compilation-dir=.',
      '-I', meson.project_source_root() / 'include', '-I', meson.project_source_root() / 'src',
      '-idirafter', libbpf.get_variable('includedir'),
      # The kernel's headers: where a cross compiler has them, and where a native one has.
      '-idirafter', '/usr' / cpu + '-linux-gnu/include', '-idirafter', '/usr/include' / cpu + '-linux-gnu',
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  bpf_uses = [libbpf]
  bpf_sources = [
    files('clocks.c', 'engine_bpf.c', 'map_sizes.c', 'program.c', 'requirements.c', 'process_map.c', 'code_cache.c'),
    embed.process(bpf_object),
  ]
else
  bpf_uses = []
  bpf_sources = files('absent.c')
endif
