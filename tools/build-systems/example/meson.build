project('collatz', 'c', meson_version: '>= 1.0', default_options: ['buildtype=debugoptimized'])

trace2prof = find_program('trace2prof', native: true)
sources = files('chain.c', 'main.c')
if meson.get_compiler('c').get_id() == 'clang'
  add_project_arguments('-fdebug-info-for-profiling', language: 'c')
  profile_format = 'llvm'
  use_flag = '-fprofile-sample-use='
else
  profile_format = 'gcc'
  use_flag = '-fauto-profile='
endif
add_project_link_arguments('-Wl,--build-id', language: 'c')

training = executable('collatz-training', sources)

recording = custom_target('collatz.data',
  input: 'training.txt',
  output: 'collatz.data',
  depends: training,
  command: [trace2prof, 'record', '-o', '@OUTPUT@', get_option('record_options'),
    '--', training.full_path(), '@INPUT@'])

profile = custom_target('collatz.prof',
  input: recording,
  output: 'collatz.prof',
  depfile: 'collatz.prof.d',
  command: [trace2prof, 'export', '@INPUT@', '--binary', training.full_path(),
    '-f', profile_format, '-o', '@OUTPUT@', '--depfile', '@DEPFILE@'])

# Compilers do not list a profile among an object's dependencies, but they do list a header.
header = custom_target('collatz.prof.h',
  input: profile,
  output: 'collatz.prof.h',
  command: ['touch', '@OUTPUT@'])

executable('collatz', sources, header,
  c_args: [use_flag + profile.full_path(), '-include', 'collatz.prof.h'])
