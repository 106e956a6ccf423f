suites += {
  'tools/progress': [],
  'tools/bench_autofdo': [],
  'tools/build_systems': [],
  'tools/branches': [],
  'tools/record': [],
  'tools/record_export': [],
  'tools/record_family': [],
  'tools/record_native': [],
  'tools/record_perf': [],
  'tools/scripts': [],
}
