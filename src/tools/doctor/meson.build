doctor_uses = [sampler]
doctor_sources = files(
  'finding.c',
  'linux/libraries.c',
  'linux/machine.c',
  'process.c',
)
doctor = declare_dependency(
  link_with: static_library('doctor', doctor_sources, dependencies: doctor_uses),
  dependencies: doctor_uses,
)
