# 'name': dependencies, for name_fuzz.c.
fuzz_targets = {
  'perf_data': decoder,
  'etm': decoder,
  'frames': decoder,
  'pt': decoder,
  'pt_header': decoder,
  'snapshot': decoder,
  'spe': decoder,
  'counts': public,
  'ranges': public,
  'gcc_profile': public,
  'llvm_profile': public,
  'llvm_text_profile': public,
  'jitdump': symbolize,
  'line_table': symbolize,
  'packaged': symbolize,
  'symbol_files': symbolize,
}

fuzz = static_library('fuzz', 'fuzz.c', dependencies: core)

# Every build compiles the targets. Only tools/fuzz/run links them, which takes libFuzzer.
foreach name, needs : fuzz_targets
  executable(name + '_fuzz',
    link_whole: static_library(name + '_fuzz', name + '_fuzz.c', dependencies: needs),
    link_with: fuzz,
    link_args: '-fsanitize=fuzzer',
    dependencies: needs,
    build_by_default: false)
endforeach
