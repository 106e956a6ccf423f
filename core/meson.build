core = declare_dependency(
  include_directories: root,
  dependencies: glib,
  link_with: static_library('core',
    'base/error.c',
    'base/table.c',
    'isa/a64.c',
    'isa/isa.c',
    'profile/module.c',
    'profile/profile.c',
    'profile/stats.c',
    include_directories: root,
    dependencies: glib))
