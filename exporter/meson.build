perf_writer = declare_dependency(
  dependencies: core,
  link_with: static_library('perf_writer', 'perf_writer.c', dependencies: core))
