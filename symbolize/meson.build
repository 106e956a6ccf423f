symbolize_needs = [core, dependency('libelf'), dependency('libdw'), dependency('zlib'), zstd]

symbolize = declare_dependency(
  dependencies: symbolize_needs,
  link_with: static_library('symbolize',
    'binaries.c',
    'binary.c',
    'debug_files.c',
    'debug_info.c',
    'die.c',
    'dwarf_file.c',
    'eh_frame.c',
    'elf_file.c',
    'frames.c',
    'line_header.c',
    'line_program.c',
    'lines.c',
    'plt.c',
    'probes.c',
    'search.c',
    'spans.c',
    'split_unit.c',
    'symbols.c',
    dependencies: symbolize_needs))
