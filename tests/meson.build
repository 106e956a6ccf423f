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

# These need only the packages of the demo, and take about half a minute of CPU time together.
quick = [
  'core/base/base',
  'core/output/overwrite',
  'core/profile/profile',
  'decoder/branches/sorter',
  'decoder/coresight/buffers',
  'decoder/coresight/engines',
  'decoder/coresight/syntax',
  'decoder/executed',
  'decoder/graph/runs',
  'decoder/machine/machine',
  'decoder/options/scope',
  'decoder/perf/container',
  'decoder/perf/events',
  'decoder/pt/loops',
  'decoder/pt/recording',
  'decoder/samples/branch_stacks',
  'decoder/samples/unwind',
  'decoder/workers/continuity',
  'exporter/common/coverage',
  'exporter/flame/folded',
  'exporter/stacks/demangle',
  'library/inputs/ranges',
  'library/library',
  'library/report/report',
  'symbolize/dwarf/line_program',
  'symbolize/kernel/pt',
  'symbolize/lists',
  'tools/check_layout',
  'tools/cli/usage',
]

# These start first, so that no core is left idle while the last of them ends.
slow = [
  'decoder/coresight/shared',
  'decoder/pt/property',
  'decoder/stacks/property',
  'exporter/flame/browsers',
  'exporter/stacks/shared',
  'recorder/export',
  'recorder/family',
  'recorder/perf',
  'tools/build_systems',
  'tools/scripts',
]

foreach path, needs : suites
  # Optimizing a suite takes longer than it saves: the time goes into the commands that it runs.
  program = executable(path.underscorify(), path + '_test.c',
    dependencies: [support, needs],
    override_options: ['optimization=0'])
  test(path, program,
    depends: [trace2prof, plugin],
    # Meson would have every allocation filled, which triples the time of a small export.
    env: {'MALLOC_PERTURB_': '0'},
    suite: path in quick ? 'quick' : [],
    priority: path in slow ? 1 : 0,
    timeout: 600)
endforeach

# It needs Spark, so only `tools/dev test-fleet` runs it.
executable('tools_fleet', 'tools/fleet_test.c', dependencies: support)
