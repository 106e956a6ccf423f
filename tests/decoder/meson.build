etm = declare_dependency(
  link_with: static_library('etm', 'coresight/random_run.c', 'etm.c', dependencies: support))

suites += {
  'decoder/branches/samples': etm,
  'decoder/branches/sorter': decoder,
  'decoder/coresight/buffers': etm,
  'decoder/coresight/damage': etm,
  'decoder/coresight/engines': etm,
  'decoder/coresight/random': etm,
  'decoder/coresight/schedule': etm,
  'decoder/coresight/snapshot': etm,
  'decoder/coresight/syntax': [etm, decoder],
  'decoder/workers/continuity': etm,
  'decoder/graph/runs': etm,
  'decoder/options/scope': etm,
  'decoder/machine/machine': decoder,
  'decoder/perf/apk': etm,
  'decoder/perf/container': etm,
  'decoder/perf/damage': etm,
  'decoder/perf/events': etm,
  'decoder/perf/shared': [],
  'decoder/perf/simpleperf': etm,
  'decoder/samples/branch_stacks': [],
  'decoder/samples/injected': [],
  'decoder/samples/periods': [],
  'decoder/samples/recorded': [],
  'decoder/samples/samples': [],
  'decoder/samples/unwind': [],
  'decoder/spe/spe': [],
  'decoder/stacks/hazards': [],
  'decoder/stacks/property': declare_dependency(link_with: libtrace2prof),
  'decoder/stacks/stacks': etm,
  'decoder/shared': [],
}
subdir('pt')
suites += {'decoder/perf/scale': [etm, pt_trace]}
subdir('kernel')
