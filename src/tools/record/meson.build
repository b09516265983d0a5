record = declare_dependency(
  link_with: static_library('record', 'record.c', 'summary.c', dependencies: session),
  dependencies: session,
)
