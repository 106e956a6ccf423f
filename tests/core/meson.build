suites += {
  'core/a64': core,
  'core/base': core,
  'core/profile': core,
  'core/x86': core,
}
