suites += {
  'core/a64': core,
  'core/base': core,
  'core/profile': core,
  'core/stored': dependency('zlib'),
  'core/x86': core,
}
