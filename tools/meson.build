subdir('record')

trace2prof = executable('trace2prof',
  'cli/branches.c',
  'cli/export.c',
  'cli/input.c',
  'cli/main.c',
  'cli/outcome.c',
  'cli/progress.c',
  'cli/report.c',
  dependencies: [exporter, record],
  install: true)

install_data('build-systems/trace2prof-config.cmake',
  install_dir: get_option('datadir') / 'cmake' / 'trace2prof')
