os_uses = [util]
cpu_sources = ['cpu_' + cpu + '.c', 'decode_' + cpu + '.c']
os = declare_dependency(
  link_with: static_library('os',
    'access.c', 'cgroup.c', 'clock.c', cpu_sources, 'cpu_clock.c',
    'dir_entry.c', 'kernel_symbols.c', 'launch.c', 'maps.c', 'proc.c', 'remote.c',
    'self.c', 'signals.c', 'spawn.c', 'syscalls.c', 'task.c', 'trace.c', 'witness.c',
    c_args: '-DCOMPANION_FOLDER="@0@/"'.format(companions_from_program),
    dependencies: os_uses,
  ),
  dependencies: os_uses,
)
