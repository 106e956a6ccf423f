subdir('record')

executable('trace2prof', 'cli/main.c', dependencies: record, install: true)
