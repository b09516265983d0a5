os_uses = [util]
cpu_sources = {'x86_64': ['cpu_x86_64.c'], 'aarch64': ['cpu_aarch64.c', 'decode_aarch64.c']}[cpu]
os = declare_dependency(
  link_with: static_library('os',
    'access.c', 'clock.c', cpu_sources, 'cpu_clock.c',
    'kernel_symbols.c', 'launch.c', 'maps.c', 'proc.c', 'remote.c',
    'self.c', 'signals.c', 'spawn.c', 'syscalls.c', 'task.c', 'trace.c', 'witness.c',
    c_args: '-DCOMPANION_FOLDER="@0@/"'.format(companions_from_program),
    dependencies: os_uses,
  ),
  dependencies: os_uses,
)
