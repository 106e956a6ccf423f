protobuf_c = dependency('libprotobuf-c')

pprof_code = custom_target('pprof.pb-c',
  input: 'pprof.proto',
  output: ['pprof.pb-c.c', 'pprof.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])

# As a system header, generated code is out of the linter's sight.
proto = declare_dependency(
  sources: pprof_code[1],
  include_directories: include_directories('.', is_system: true),
  dependencies: protobuf_c,
  link_with: static_library('proto', pprof_code, dependencies: protobuf_c))
