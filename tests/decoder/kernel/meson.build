suites += {
  'decoder/kernel/coresight': etm,
  'decoder/kernel/executed': [],
  'decoder/kernel/pt': pt_trace,
  'decoder/kernel/samples': [],
}
