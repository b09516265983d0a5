profile_uses = [util, dependency('libzstd'), dependency('zlib')]
profile_sources = [
  'amount.c',
  'call_tree.c',
  'diff.c',
  'filter.c',
  'functions.c',
  'join.c',
  'label.c',
  'label_table.c',
  'leaks.c',
  'match.c',
  'profile.c',
  'rank_spread.c',
  'run_summary.c',
  'recording/blocks.c',
  'recording/reader.c',
  'recording/writer.c',
  'stack_walk.c',
  'weight.c',
]
profile = declare_dependency(
  link_with: static_library('profile', profile_sources, dependencies: profile_uses),
  dependencies: profile_uses,
)

pprof_code = custom_target(
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=' + meson.current_source_dir(), '--c_out=@OUTDIR@', 'pprof.proto'],
)
protobuf = dependency('libprotobuf-c')
pprof_messages = declare_dependency(
  link_with: static_library('pprof_messages', pprof_code, dependencies: protobuf),
  sources: pprof_code[1],
  dependencies: protobuf,
)
