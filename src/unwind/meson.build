unwind_uses = [binary]
unwind_sources = files(
  'address_space.c',
  'calls.c',
  'code_walk.c',
  'epilogue.c',
  'frame_step.c',
  'prologue.c',
  'site.c',
  'symbolic.c',
  'unwind.c',
)
unwind = declare_dependency(
  link_with: static_library('unwind', unwind_sources, dependencies: unwind_uses),
  dependencies: unwind_uses,
)
