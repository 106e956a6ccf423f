suites += {
  'tools/record': [],
  'tools/record_perf': [],
}
