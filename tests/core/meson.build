suites += {
  'core/base/base': core,
  'core/isa/a64': core,
  'core/isa/x86': core,
  'core/calls/log': [],
  'core/output/draft': [],
  'core/output/overwrite': [],
  'core/profile/profile': core,
  'core/profile/stored': dependency('libdeflate'),
}
