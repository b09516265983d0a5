os_uses = [util]
cpu_sources = ['context_' + cpu + '.c', 'cpu_' + cpu + '.c', 'decode_' + cpu + '.c']
if cpu == 'aarch64'
  cpu_sources += 'restart_aarch64.c'
endif
os = declare_dependency(
  link_with: static_library('os',
    'access.c', 'cgroup.c', 'clock.c', 'completion.c', cpu_sources, 'cpu_clock.c', 'descriptor.c',
    'dir_entry.c', 'kernel_symbols.c', 'launch.c', 'maps.c', 'proc.c', 'remote.c', 'return_path.c',
    'self.c', 'signals.c', 'spawn.c', 'syscalls.c', 'task.c', 'trace.c', 'transfer.c', 'witness.c',
    c_args: '-DCOMPANION_FOLDER="@0@/"'.format(companions_from_program),
    dependencies: os_uses,
  ),
  dependencies: os_uses,
)
