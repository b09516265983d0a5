# Copied into the target, where there is nothing for instrumentation to call.
bootstrap = static_library('bootstrap', 'bootstrap.c',
  include_directories: includes,
  c_args: ['-fno-sanitize=all', '-fno-stack-protector', '-fno-builtin'],
  override_options: ['b_coverage=false', 'b_lto=false', 'b_pgo=off'],
)

visit_uses = [cpython]
visit = declare_dependency(
  link_with: static_library('visit',
    'borrow.c', 'context_' + host_machine.cpu_family() + '.c', 'door.c', 'entry.c', 'injection.c', 'interpreter.c',
    'payload.c', 'preload.c', 'region.c', 'relatives.c', 'safe_point.c', 'seccomp.c', 'survey.c', 'visit.c',
    link_with: bootstrap,
    dependencies: visit_uses,
  ),
  dependencies: visit_uses,
)
