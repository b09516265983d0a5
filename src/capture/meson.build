subdir('bpf')

capture_uses = [cpython, bpf_uses]
capture = declare_dependency(
  link_with: static_library('capture',
    'activity.c', 'capture.c', 'code_sender.c', 'copier.c', 'cpu_account.c', 'cpu_totals.c', 'engine.c',
    'engine_ptrace.c', 'engine_read.c', 'family.c', 'ledger.c', 'loader.c', 'metronome.c', 'naming.c', 'on_cpu.c',
    'page_cache.c', 'poller.c', 'process_scan.c', 'process_title.c', 'sampler.c', 'stream.c', 'survivors.c',
    'target.c', 'task_poller.c', 'unsampled.c', bpf_sources,
    dependencies: capture_uses,
  ),
  dependencies: capture_uses,
)
