pt_trace = declare_dependency(
  dependencies: ipt,
  link_with: static_library('pt_trace', 'random_run.c', 'trace.c', dependencies: [support, ipt]))

suites += {
  'decoder/pt/flow': pt_trace,
  'decoder/pt/property': pt_trace,
  'decoder/pt/recording': pt_trace,
  'decoder/pt/shared': [decoder],
}
