visit_uses = [cpython]
visit = declare_dependency(
  link_with: static_library('visit',
    'door.c', 'entry.c', 'interpreter.c', 'preload.c', 'region.c', 'relatives.c', 'visit.c',
    dependencies: visit_uses,
  ),
  dependencies: visit_uses,
)
