record = declare_dependency(
  link_with: static_library('record', 'cpu_summary.c', 'record.c', 'summary.c', dependencies: session),
  dependencies: session,
)
