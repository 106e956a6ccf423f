perf_writer = declare_dependency(
  dependencies: core,
  link_with: static_library('perf_writer', 'perf_writer.c', dependencies: core))

exporter_needs = [core, proto, cc.find_library('iberty'), dependency('zlib')]

exporter = declare_dependency(
  dependencies: exporter_needs,
  link_with: static_library('exporter',
    'folded.c',
    'gzip.c',
    'pprof.c',
    'stacks/demangle.c',
    'stacks/places.c',
    'stacks/prune.c',
    'stacks/stacks.c',
    dependencies: exporter_needs))
