core_needs = [glib, cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')]

core = declare_dependency(
  include_directories: root,
  dependencies: core_needs,
  link_with: static_library('core',
    'base/error.c',
    'base/pages.c',
    'base/table.c',
    'isa/a64.c',
    'isa/isa.c',
    'isa/x86.c',
    'profile/module.c',
    'profile/names.c',
    'profile/profile.c',
    'profile/stats.c',
    'profile/summary.c',
    include_directories: root,
    dependencies: core_needs))
