suites += {
  'core/base': core,
  'core/profile': core,
}
