# The sampler's own objects, with this folder in place of platform/linux, binary, cpython and the bpf engine. No real
# platform is linked, so a call that is not scripted is a link error.
scripted_uses = [arch, cmocka, sampler.partial_dependency(compile_args: true, includes: true)]
scripted_sources = files('events.c', 'interpreter.c', 'machine.c', 'process.c', 'recording.c', 'self.c', 'thread.c')
scripted_sources += [platform_common, files('../../../src/sampler/bpf/absent.c')]
scripted = declare_dependency(
  link_whole: static_library('scripted', scripted_sources, dependencies: scripted_uses),
  link_with: static_library('sampler_alone', objects: sampler_library.extract_objects(sampler_sources)),
  dependencies: scripted_uses,
)
