if cpu == 'x86_64'
  # Copied into the target, where there is nothing for instrumentation to call.
  bootstrap = static_library('bootstrap', 'bootstrap.c',
    include_directories: includes,
    c_args: ['-fno-sanitize=all', '-fno-stack-protector', '-fno-builtin'],
    override_options: ['b_coverage=false', 'b_lto=false', 'b_pgo=off'],
  )
  injection_sources = ['remote_call.c', 'injection.c', 'payload.c', 'safe_point.c', 'seccomp.c', 'target_libraries.c']
else
  bootstrap = []
  injection_sources = ['absent.c']
endif

inject_uses = [cpython]
inject = declare_dependency(
  link_with: static_library('inject',
    'agent_socket.c', 'handshake.c', 'interpreter.c', 'preload.c', 'region.c', 'descendants.c', 'injector.c', injection_sources,
    link_with: bootstrap,
    dependencies: inject_uses,
  ),
  dependencies: inject_uses,
)
