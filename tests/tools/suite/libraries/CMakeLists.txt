add_library(common STATIC common.c)
set_source_files_properties(common.c PROPERTIES COMPILE_DEFINITIONS STEP=3)
add_library(facade INTERFACE)
target_link_libraries(facade INTERFACE $<BUILD_INTERFACE:common>)
add_library(suite::facade ALIAS facade)

configure_file(piston.c generated.c COPYONLY)
add_library(piston OBJECT "${CMAKE_CURRENT_BINARY_DIR}/generated.c")
set_target_properties(piston PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(engine SHARED $<TARGET_OBJECTS:piston>)
set_target_properties(engine PROPERTIES VERSION 1.2 SOVERSION 1)

add_library(idle SHARED idle.c)
