subdir('bpf')

sampler_uses = [cpython, bpf_uses]
sampler_sources = files(
  'activity.c',
  'capture.c',
  'code_sender.c',
  'copier.c',
  'cpu_account.c',
  'cpu_budget.c',
  'cpu_totals.c',
  'engine.c',
  'engine_ptrace.c',
  'engine_read.c',
  'linux/loader.c',
  'naming.c',
  'on_cpu.c',
  'page_cache.c',
  'poller.c',
  'process_scan.c',
  'process_tree.c',
  'sample_timer.c',
  'sampler.c',
  'stopper.c',
  'stream.c',
  'survivors.c',
  'target.c',
  'task_poller.c',
  'unsampled.c',
)
sampler_library = static_library('sampler', sampler_sources, bpf_sources, dependencies: sampler_uses)
sampler = declare_dependency(link_with: sampler_library, dependencies: sampler_uses)
