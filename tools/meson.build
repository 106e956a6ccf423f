trace2prof = executable('trace2prof',
  'cli/branches.c',
  'cli/calls.c',
  'cli/check.c',
  'cli/command.c',
  'cli/counting.c',
  'cli/diff.c',
  'cli/export.c',
  'cli/main.c',
  'cli/record.c',
  'cli/report.c',
  'cli/terminal.c',
  # The sanitizers stand in front of the allocator themselves.
  get_option('b_sanitize') == 'none' ? 'cli/memory.c' : [],
  dependencies: [public, record],
  install: true)

install_data(
  'build-systems/export.cmake',
  'build-systems/links.cmake',
  'build-systems/profiles.cmake',
  'build-systems/recipes.cmake',
  'build-systems/trace2prof-config.cmake',
  'build-systems/training.cmake',
  install_dir: get_option('datadir') / 'cmake' / 'trace2prof')

install_man('cli/trace2prof.1')
install_data('cli/completion.bash',
  rename: 'trace2prof',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')

doc_dir = get_option('datadir') / 'doc' / 'trace2prof'
install_data('../README.md', install_dir: doc_dir, install_tag: 'doc')
install_subdir('../docs', install_dir: doc_dir, install_tag: 'doc')
install_data('../library/example.c', install_dir: doc_dir, install_tag: 'doc')
install_data('package/copyright', install_dir: doc_dir, install_tag: 'doc')

executable('bench-workers', 'bench/workers.c', dependencies: public)
executable('bench-repeat', '../tests/tools/bench/repeat.c', dependencies: decoder)
