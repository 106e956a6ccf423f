suites += {
  'tools/bench/repeat': [],
  'tools/check_layout': [],
  'tools/cli/memory': [],
  'tools/cli/progress': [],
  'tools/cli/usage': [],
  'tools/manual': declare_dependency(
    compile_args: [
      '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
      '-DDOC_DIR="@0@"'.format(get_option('prefix') / doc_dir),
    ]),
}

# These take long in other programs, and reach little of our code that the rest do not.
if sanitizers == 'none'
  suites += {
    'tools/bench/autofdo': [],
    'tools/build_systems': [],
    'tools/cmake': [],
    'tools/scripts': [],
  }
endif

suites += {
  'tools/install': declare_dependency(
    link_with: libtrace2prof,
    compile_args: [
      '-DBUILD_DIR="@0@"'.format(meson.project_build_root()),
      '-DBINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
      '-DLIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
      '-DLIBRARY="@0@"'.format(libtrace2prof.full_path()),
      '-DSANITIZE="@0@"'.format(sanitizers == 'none' ? '' : '-fsanitize=' + sanitizers),
    ]),
}
