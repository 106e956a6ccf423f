suites += {
  'tools/memory': etm,
  'tools/progress': [],
  'tools/bench_autofdo': [],
  'tools/bench_repeat': [],
  'tools/build_systems': [],
  'tools/branches': [],
  'tools/manual': [],
  'tools/record': [],
  'tools/record_export': [],
  'tools/record_family': [],
  'tools/record_native': [],
  'tools/record_perf': [],
  'tools/scripts': [],
  'tools/usage': [],
}

sanitizers = get_option('b_sanitize')
suites += {
  'tools/install': declare_dependency(
    sources: copyright,
    link_with: libtrace2prof,
    compile_args: [
      '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
      '-DBINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
      '-DLIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
      '-DLIBRARY="@0@"'.format(libtrace2prof.full_path()),
      '-DSANITIZE="@0@"'.format(sanitizers == 'none' ? '' : '-fsanitize=' + sanitizers),
    ]),
}
