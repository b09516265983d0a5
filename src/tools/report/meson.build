report = declare_dependency(
  link_with: static_library('report', 'report.c', dependencies: [session, importing]),
  dependencies: [session, importing],
)
