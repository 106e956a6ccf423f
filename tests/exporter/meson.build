suites += {
  'exporter/stacks/demangle': exporter,
}
