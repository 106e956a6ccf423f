hand_profile = declare_dependency(
  dependencies: exporter,
  link_with: static_library('hand_profile', 'hand_profile.c', dependencies: [exporter, support]))

suites += {
  'exporter/llvm_profgen': exporter,
  'exporter/llvm_shared': exporter,
  'exporter/llvm_text': exporter,
  'exporter/folded': hand_profile,
  'exporter/pprof': hand_profile,
  'exporter/stack_recordings': [],
  'exporter/stacks/demangle': exporter,
  'exporter/stacks/prune': hand_profile,
}
