fuzz_targets = {
  'calls': [calls, export],
  'eh_frame': [util, declare_dependency(sources: files('../../src/agent/heap/eh_frame.c'))],
  'heap': [heap, export],
  'imports': [importing, export],
  'lines': [cpython],
  'objects': [cpython],
  'recordings': [importing, export],
  'symbols': [resolve],
  'tool_records': [count],
  'traces': [memtrace],
}

fuzz_shared = static_library('fuzz_shared', 'profiles.c', dependencies: [importing, export])
fuzz_driver = static_library('fuzz_driver', get_option('libfuzzer') ? 'libfuzzer.c' : 'slice.c', dependencies: util)
foreach name, uses : fuzz_targets
  program = executable('fuzz_' + name, name + '.c', dependencies: uses, link_with: fuzz_shared, link_whole: fuzz_driver,
    link_args: get_option('libfuzzer') ? ['-fsanitize=fuzzer'] : [])
  if not get_option('libfuzzer')
    test(name, program, suite: 'fuzz', timeout: 120)
  endif
endforeach
