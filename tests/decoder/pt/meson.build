# These suites write and check packets with libipt, and a build without it leaves them out.
libipt = ipt.found() ? ipt : disabler()
pt_trace = declare_dependency(
  dependencies: libipt,
  link_with: static_library('pt_trace', 'random_run.c', 'trace.c', dependencies: [support, libipt]))

suites += {
  'decoder/pt/damage': pt_trace,
  'decoder/pt/errata': pt_trace,
  'decoder/pt/flow': pt_trace,
  'decoder/pt/loops': pt_trace,
  'decoder/pt/property': pt_trace,
  'decoder/pt/recording': pt_trace,
  'decoder/pt/repetition': pt_trace,
  'decoder/pt/shared': [decoder, libipt],
  'decoder/pt/time': pt_trace,
}
