support_needs = [core, dependency('cunit'), dependency('jansson'), proto, zstd]
sanitizers = get_option('b_sanitize')

support = declare_dependency(
  dependencies: support_needs,
  link_with: static_library('support',
    'support/check.c',
    'support/etm.c',
    'support/json.c',
    'support/labels.c',
    'support/outputs.c',
    'support/perf_data.c',
    'support/shell.c',
    'support/text.c',
    c_args: [
      '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
      '-DTOOLS_DIR="@0@"'.format(meson.project_build_root() / 'tools'),
    ],
    dependencies: support_needs))

# Each folder adds its suites as 'folder/name': dependencies, for folder/name_test.c.
suites = {}
subdir('core')
subdir('decoder')
subdir('symbolize')
subdir('exporter')
subdir('library')
subdir('recorder')
subdir('tools')
subdir('fuzz')

foreach path, needs : suites
  # Optimizing a suite takes longer than it saves: the time goes into the commands that it runs.
  program = executable(path.underscorify(), path + '_test.c',
    dependencies: [support, needs],
    override_options: ['optimization=0'])
  test(path, program, depends: [trace2prof, plugin], timeout: 600)
endforeach

# It needs Spark, so only `tools/dev test-fleet` runs it.
executable('tools_fleet', 'tools/fleet_test.c', dependencies: support)
