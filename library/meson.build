# The tool links this statically, so that it shares one copy of the code with its other commands.
public_code = static_library('public',
  'branches/inject.c',
  'branches/script.c',
  'branches/sideband.c',
  'branches/stream.c',
  'calls.c',
  'calls/describe.c',
  'calls/text.c',
  'check.c',
  'check/align.c',
  'check/outline.c',
  'check/read_gcc.c',
  'check/read_llvm.c',
  'check/read_llvm_text.c',
  'check/sample_file.c',
  'check/survey.c',
  'check/verdict.c',
  'diff.c',
  'diff/diff.c',
  'export.c',
  'export/coverage.c',
  'export/depfile.c',
  'export/directory.c',
  'export/pipeline.c',
  'export/selection.c',
  'inputs/code.c',
  'inputs/input.c',
  'inputs/file.c',
  'inputs/function_name.c',
  'inputs/list.c',
  'inputs/modules.c',
  'inputs/ranges_profile.c',
  'inputs/ranges_text.c',
  'options.c',
  'report.c',
  'report/advice.c',
  'report/functions.c',
  'report/grid.c',
  'report/report.c',
  'report/shares.c',
  'report/text.c',
  'samples.c',
  'session.c',
  dependencies: [decoder, exporter])
public = declare_dependency(link_with: public_code, dependencies: [decoder, exporter])

libtrace2prof = shared_library('trace2prof',
  link_whole: public_code,
  dependencies: [decoder, exporter],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'symbols.map',
  link_depends: 'symbols.map',
  version: meson.project_version(),
  soversion: 0,
  install: true)

install_headers('trace2prof.h')

# Given the target, Meson would make users install the headers of all that it links.
import('pkgconfig').generate(
  name: 'trace2prof',
  description: 'Turns hardware branch traces into profiles',
  libraries: ['-L${libdir}', '-ltrace2prof'])

# Built here, it cannot fall behind the header.
executable('example', 'example.c', link_with: libtrace2prof)
