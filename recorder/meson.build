support_dir = get_option('libdir') / 'trace2prof'

vdso = custom_target(
  output: 'vdso-aarch64.so',
  command: executable('generate-vdso', 'vdso/generate.c', include_directories: root, native: true),
  capture: true,
  install: true,
  install_dir: support_dir)

qemu_builder = import('fs').copyfile('build-qemu', install: true,
  install_dir: support_dir, install_mode: 'rwxr-xr-x')

# QEMU loads it, and has no sanitizer runtime, so it has its own build of core/isa.
plugin = shared_module('trace2prof-qemu',
  'command/strobe.c',
  'exec/call.c',
  'plugin/blocks.c',
  'plugin/execs.c',
  'plugin/faults.c',
  'plugin/plugin.c',
  'plugin/qemu_api.c',
  'plugin/regions.c',
  'plugin/report.c',
  'plugin/spawn.c',
  'plugin/syscalls.c',
  '../core/isa/a64.c',
  '../core/isa/isa.c',
  '../core/isa/x86.c',
  '../core/isa/x86_extensions.c',
  name_prefix: '',
  include_directories: root,
  dependencies: core_needs,
  link_depends: [vdso, qemu_builder], # so that one target builds all that recording needs
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: support_dir)

bindir = get_option('prefix') / get_option('bindir')

# A relative path lets an installed tree move.
support_dir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', bindir, get_option('prefix') / support_dir,
  check: true).stdout().strip()

record_needs = [core, perf_writer, dependency('libelf'), dependency('libdw')]
record = declare_dependency(
  dependencies: record_needs,
  link_with: static_library('record',
    'command/architecture.c',
    'command/build_id_cache.c',
    'command/child.c',
    'command/program.c',
    'command/qemu.c',
    'command/strobe.c',
    'command/support_files.c',
    'emulator/emulator.c',
    'emulator/follow.c',
    'emulator/images.c',
    'emulator/launch.c',
    'emulator/missing_instruction.c',
    'emulator/reports.c',
    'emulator/threads.c',
    'emulator/unfollowed.c',
    'encoders/etm.c',
    'encoders/pt.c',
    'exec/call.c',
    'exec/executable.c',
    'exec/selection.c',
    'exec/supervisor.c',
    'exec/tracee.c',
    'perf/buffers.c',
    'perf/choice.c',
    'perf/completion.c',
    'perf/native.c',
    'perf/options.c',
    'perf/sources.c',
    'trace/file.c',
    'trace/tracer.c',
    'vdso/qemu_vdso.c',
    'recorder.c',
    c_args: [
      '-DBINDIR="@0@"'.format(bindir),
      '-DSUPPORT_DIR_FROM_BINDIR="@0@"'.format(support_dir_from_bindir),
    ],
    dependencies: record_needs))
