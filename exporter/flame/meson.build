find_program('npm')

flame_page = custom_target('flame_page',
  output: 'page.c',
  command: [find_program('bundle'), '@PRIVATE_DIR@', '@OUTPUT@'],
  depend_files: ['package.json', 'package-lock.json', 'page.html', 'page.js'])
