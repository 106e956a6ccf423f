# The tool links this statically, so that it shares one copy of the code with its other commands.
public_code = static_library('public',
  'export.c',
  'reading.c',
  'samples.c',
  'session.c',
  'sized.c',
  dependencies: exporter)
public = declare_dependency(link_with: public_code, dependencies: exporter)

libtrace2prof = shared_library('trace2prof',
  link_whole: public_code,
  dependencies: exporter,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'symbols.map',
  link_depends: 'symbols.map',
  version: meson.project_version(),
  soversion: 0,
  install: true)

install_headers('../trace2prof.h')

# Given the target, Meson would make users install the headers of all that it links.
import('pkgconfig').generate(
  name: 'trace2prof',
  description: 'Turns hardware branch traces into profiles',
  libraries: ['-L${libdir}', '-ltrace2prof'])
