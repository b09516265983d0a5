if cpu == 'x86_64'
  # Copied into the target, where there is nothing for instrumentation to call.
  bootstrap = static_library('bootstrap', 'bootstrap.c',
    include_directories: includes,
    c_args: ['-fno-sanitize=all', '-fno-stack-protector', '-fno-builtin'],
    override_options: ['b_coverage=false', 'b_lto=false', 'b_pgo=off'],
  )
  injection_sources = ['borrow.c', 'injection.c', 'payload.c', 'safe_point.c', 'seccomp.c', 'survey.c']
else
  bootstrap = []
  injection_sources = ['absent.c']
endif

visit_uses = [cpython]
visit = declare_dependency(
  link_with: static_library('visit',
    'door.c', 'entry.c', 'interpreter.c', 'preload.c', 'region.c', 'relatives.c', 'visit.c', injection_sources,
    link_with: bootstrap,
    dependencies: visit_uses,
  ),
  dependencies: visit_uses,
)
