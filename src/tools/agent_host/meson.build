agent_host_uses = [session, inject]
agent_host = declare_dependency(
  link_with: static_library('agent_host', 'agent_run.c', dependencies: agent_host_uses),
  dependencies: agent_host_uses,
)
