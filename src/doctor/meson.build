doctor_uses = [capture]
doctor = declare_dependency(
  link_with: static_library('doctor', 'finding.c', 'libraries.c', 'machine.c', 'process.c', dependencies: doctor_uses),
  dependencies: doctor_uses,
)
