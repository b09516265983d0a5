profile_uses = [util]
profile = declare_dependency(
  link_with: static_library('profile', 'profile.c', dependencies: profile_uses),
  dependencies: profile_uses,
)
