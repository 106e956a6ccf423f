etm_runs = declare_dependency(
  link_with: static_library('etm_runs', 'coresight/random_run.c', dependencies: support))

suites += {
  'decoder/branches/samples': [],
  'decoder/branches/sorter': decoder,
  'decoder/coresight/buffers': [],
  'decoder/coresight/damage': etm_runs,
  'decoder/coresight/engines': [],
  'decoder/coresight/random': etm_runs,
  'decoder/coresight/schedule': [],
  'decoder/coresight/shared': [],
  'decoder/coresight/snapshot': [],
  'decoder/coresight/syntax': decoder,
  'decoder/executed': [],
  'decoder/graph/runs': [],
  'decoder/machine/machine': decoder,
  'decoder/options/scope': [],
  'decoder/perf/apk': [],
  'decoder/perf/container': [],
  'decoder/perf/damage': [],
  'decoder/perf/events': [],
  'decoder/perf/shared': [],
  'decoder/perf/simpleperf': [],
  'decoder/samples/branch_stacks': [],
  'decoder/samples/injected': [],
  'decoder/samples/periods': [],
  'decoder/samples/recorded': [],
  'decoder/samples/samples': [],
  'decoder/samples/unwind': [],
  'decoder/spe/spe': [],
  'decoder/stacks/hazards': [],
  'decoder/stacks/property': declare_dependency(link_with: libtrace2prof),
  'decoder/stacks/stacks': [],
  'decoder/workers/continuity': [],
}
subdir('pt')
suites += {'decoder/perf/scale': pt_trace}
