perf_writer = declare_dependency(
  dependencies: core,
  link_with: static_library('perf_writer', 'perf_writer.c', dependencies: core))

exporter_needs = [
  decoder,
  symbolize,
  proto,
  cc.find_library('iberty'),
  dependency('jansson'),
  dependency('zlib'),
]

exporter = declare_dependency(
  dependencies: exporter_needs,
  link_with: static_library('exporter',
    'bolt.c',
    'directory.c',
    'executed.c',
    'export.c',
    'folded.c',
    'formats.c',
    'gcc/afdo.c',
    'gcc/samples.c',
    'gcc/version.c',
    'gzip.c',
    'llvm/builder.c',
    'llvm/by_line.c',
    'llvm/by_probe.c',
    'llvm/extbinary.c',
    'llvm/samples.c',
    'llvm/summary.c',
    'llvm/text.c',
    'losses.c',
    'output.c',
    'pprof.c',
    'ranges.c',
    'sample_profile.c',
    'selection.c',
    'stacks/demangle.c',
    'stacks/places.c',
    'stacks/prune.c',
    'stacks/stacks.c',
    dependencies: exporter_needs))
