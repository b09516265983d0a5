calls_uses = [capture, resolve]
calls = declare_dependency(
  link_with: static_library('calls', 'gatherer.c', 'harvest.c', 'namesakes.c', 'watch.c', dependencies: calls_uses),
  dependencies: calls_uses,
)
