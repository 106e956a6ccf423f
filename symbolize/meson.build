symbolize_needs = [core, dependency('libelf'), dependency('libdw')]

symbolize = declare_dependency(
  dependencies: symbolize_needs,
  link_with: static_library('symbolize',
    'binaries.c',
    'binary.c',
    'debug_info.c',
    'die.c',
    'eh_frame.c',
    'elf_file.c',
    'frames.c',
    'line_header.c',
    'line_program.c',
    'lines.c',
    'plt.c',
    'probes.c',
    'spans.c',
    'symbols.c',
    dependencies: symbolize_needs))
