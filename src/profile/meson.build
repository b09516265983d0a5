profile_uses = [util]
profile_sources = ['amount.c', 'call_tree.c', 'functions.c', 'rank_spread.c', 'stack_walk.c', 'label.c', 'label_table.c', 'place.c', 'profile.c', 'weight.c']
profile = declare_dependency(
  link_with: static_library('profile', profile_sources, dependencies: profile_uses),
  dependencies: profile_uses,
)
