hand_profile = declare_dependency(
  dependencies: exporter,
  link_with: static_library('hand_profile', 'hand_profile.c', dependencies: [exporter, support]))

suites += {
  'exporter/autofdo/bogus_ranges': hand_profile,
  'exporter/autofdo/estimate': [hand_profile, public],
  'exporter/autofdo/sum': [],
  'exporter/bolt/bolt': [],
  'exporter/callgrind/callgrind': [],
  'exporter/common/coverage': [],
  'exporter/common/diagnosis': [],
  'exporter/flame/flamegraph': hand_profile,
  'exporter/flame/folded': hand_profile,
  'exporter/gcc/afdo': [],
  'exporter/lcov/lcov': [],
  'exporter/llvm/contexts': [],
  'exporter/llvm/probes': [],
  'exporter/llvm/profgen': exporter,
  'exporter/llvm/shared': exporter,
  'exporter/llvm/text': exporter,
  'exporter/names': [],
  'exporter/odd_names': [],
  'exporter/order/order': exporter,
  'exporter/pprof/go': [],
  'exporter/pprof/pprof': hand_profile,
  'exporter/stacks/demangle': exporter,
  'exporter/stacks/naming': [],
  'exporter/stacks/notes': [],
  'exporter/stacks/shared': [],
  'exporter/timeline/firefox': [],
  'exporter/timeline/timeline': [],
}

# The browsers take long, and run none of our C.
if sanitizers == 'none'
  suites += {'exporter/flame/browsers': hand_profile}
endif
