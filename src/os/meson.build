os_uses = [util]
os = declare_dependency(
  link_with: static_library('os', 'clock.c', 'cpu_x86_64.c', 'maps.c', 'proc.c', 'remote.c', dependencies: os_uses),
  dependencies: os_uses,
)
