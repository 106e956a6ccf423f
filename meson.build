project('trace2prof', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DTRACE2PROF_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74', '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74',
  '-fvisibility=hidden',
  '-Wshadow', '-Wmissing-prototypes', '-Wstrict-prototypes', '-Wvla',
  language: 'c')

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
zstd = dependency('libzstd')

subdir('proto')
subdir('core')
subdir('symbolize')
subdir('decoder')
subdir('exporter')
subdir('library')
subdir('recorder')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
