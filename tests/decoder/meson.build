etm = declare_dependency(link_with: static_library('etm', 'etm.c', dependencies: support))

suites += {
  'decoder/coresight/buffers': etm,
  'decoder/coresight/engines': etm,
  'decoder/coresight/schedule': etm,
  'decoder/shared': [],
}
