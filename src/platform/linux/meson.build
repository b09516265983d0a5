platform_uses = [arch]
platform_common = files('../maps.c', '../process_walk.c')
platform_sources = files(
  'access.c',
  'cgroup.c',
  'clock.c',
  'descriptor.c',
  'dir_entry.c',
  'file.c',
  'events.c',
  'file_user.c',
  'helper.c',
  'interrupts.c',
  'kernel_symbols.c',
  'launch.c',
  'maps.c',
  'proc.c',
  'process.c',
  'process_root.c',
  'regular_file.c',
  'remote_memory.c',
  'return_path.c',
  'self.c',
  'signals.c',
  'spawn.c',
  'syscall_completion.c',
  'syscalls.c',
  'terminal.c',
  'thread.c',
  'thread_stop.c',
  'transfer.c',
)
platform_sources += platform_common
platform_sources += files('context_' + cpu + '.c', 'thread_registers_' + cpu + '.c')
if cpu == 'aarch64'
  platform_sources += files('restart_aarch64.c')
endif
platform = declare_dependency(
  link_with: static_library('platform', platform_sources, dependencies: platform_uses,
    c_args: '-DCOMPANION_FOLDER="@0@/"'.format(companions_from_program)),
  dependencies: platform_uses,
)
