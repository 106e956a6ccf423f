suites += {
  'tools/record': [],
  'tools/record_export': [],
  'tools/record_perf': [],
  'tools/scripts': [],
}
