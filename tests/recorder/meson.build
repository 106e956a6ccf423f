suites += {
  'recorder/clock': [],
  'recorder/counts': [],
  'recorder/exec': [],
  'recorder/export': [],
  'recorder/family': [],
  'recorder/faults': [declare_dependency(sources: files('../../recorder/plugin/faults.c'))],
  'recorder/native': [record],
  'recorder/qemu': [record],
  'recorder/record': [],
}

# It takes long in perf, and reaches little of our code that the rest do not.
if sanitizers == 'none'
  suites += {'recorder/perf': []}
endif
