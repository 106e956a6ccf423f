suites += {
  'symbolize/binary/binaries': symbolize,
  'symbolize/binary/builds': [],
  'symbolize/binary/debug_files': [],
  'symbolize/dwarf/frames': symbolize,
  'symbolize/dwarf/line_program': symbolize,
  'symbolize/dwarf/shared': symbolize,
  'symbolize/elf/functions': symbolize,
  'symbolize/jit/executed': [],
  'symbolize/jit/jitdump': symbolize,
  'symbolize/kernel/coresight': [],
  'symbolize/kernel/executed': [],
  'symbolize/kernel/pt': pt_trace,
  'symbolize/kernel/samples': [],
  'symbolize/lists': symbolize,
  'symbolize/locate/evidence': [],
  'symbolize/sizes': [symbolize, declare_dependency(
    compile_args: sanitizers == 'none' ? [] : '-DHAS_SANITIZER')],
}
