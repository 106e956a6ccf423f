find_program('npm')

flame = custom_target('flame_page',
  output: ['page.c', 'notices.txt'],
  command: [find_program('bundle'), '@PRIVATE_DIR@', '@OUTPUT@'],
  depend_files: ['package.json', 'package-lock.json', 'page.html', 'page.js'])
flame_page = flame[0]
flame_notices = flame[1]
