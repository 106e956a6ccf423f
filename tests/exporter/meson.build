hand_profile = declare_dependency(
  dependencies: exporter,
  link_with: static_library('hand_profile', 'hand_profile.c', dependencies: [exporter, support]))

suites += {
  'exporter/llvm/contexts': [],
  'exporter/llvm/probes': [],
  'exporter/llvm/profgen': exporter,
  'exporter/llvm/shared': exporter,
  'exporter/llvm/text': exporter,
  'exporter/estimate': hand_profile,
  'exporter/export': etm,
  'exporter/bogus_ranges': hand_profile,
  'exporter/bolt': [],
  'exporter/depfile': [],
  'exporter/directory': [],
  'exporter/gcc/afdo': [],
  'exporter/flame/flamegraph': hand_profile,
  'exporter/inputs/counts': [],
  'exporter/inputs/ranges': [],
  'exporter/folded': hand_profile,
  'exporter/library': declare_dependency(link_with: libtrace2prof),
  'exporter/pprof': hand_profile,
  'exporter/report/report': etm,
  'exporter/stack_recordings': [],
  'exporter/stacks/demangle': exporter,
  'exporter/stacks/prune': hand_profile,
}
