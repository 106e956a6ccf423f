core_needs = [glib, cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')]

visible_locks = []
if get_option('b_sanitize') == 'thread'
  visible_locks = declare_dependency(
    link_with: static_library('thread_sanitizer', 'base/thread_sanitizer.c', dependencies: glib),
    link_args: '-Wl,--wrap=' + ',--wrap='.join(
      'g_mutex_lock', 'g_mutex_unlock', 'g_cond_wait', 'g_once_init_enter', 'g_once_init_leave'))
endif

core = declare_dependency(
  include_directories: root,
  dependencies: [core_needs, visible_locks],
  link_with: static_library('core',
    'base/memory.c',
    'base/spans.c',
    'base/table.c',
    'base/text.c',
    'calls/distribution.c',
    'calls/log.c',
    'host/host.c',
    'isa/a64.c',
    'isa/isa.c',
    'isa/x86.c',
    'isa/x86_extensions.c',
    'output/destination.c',
    'output/draft.c',
    'output/output.c',
    'output/overwrite.c',
    'perf_data/events.c',
    'perf_data/file.c',
    'perf_data/framing.c',
    'perf_data/records.c',
    'perf_data/sample.c',
    'perf_data/unhandled.c',
    'profile/canonical.c',
    'profile/columns.c',
    'profile/merge.c',
    'profile/module.c',
    'profile/periods.c',
    'profile/profile.c',
    'profile/normalize.c',
    'profile/stats.c',
    'profile/stored/read.c',
    'profile/stored/table_read.c',
    'profile/stored/table_write.c',
    'profile/stored/version1.c',
    'profile/stored/write.c',
    'profile/summary.c',
    include_directories: root,
    dependencies: [core_needs, proto, dependency('libdeflate'), zstd]))
