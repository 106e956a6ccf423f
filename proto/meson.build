protobuf_c = dependency('libprotobuf-c')
protoc = find_program('protoc-c', 'protoc') # protobuf-c 1.5.1 deprecates the first

proto_code = []
proto_headers = []
foreach name : ['counts', 'pprof', 'simpleperf']
  code = custom_target(name + '.pb-c',
    input: name + '.proto',
    output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
    command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
  proto_code += code
  proto_headers += code[1]
endforeach

# As a system header, generated code is out of the linter's sight.
proto = declare_dependency(
  sources: proto_headers,
  include_directories: include_directories('.', is_system: true),
  dependencies: protobuf_c,
  link_with: static_library('proto', proto_code, dependencies: protobuf_c))
