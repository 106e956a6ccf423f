# Two programs over every kind of library. The test appends its calls of trace2prof_optimize.
cmake_minimum_required(VERSION 3.13)
project(suite C)
add_compile_options(-O2 -Werror)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_SOURCE_DIR}/bin")
add_subdirectory(libraries)

find_library(MATH m)
add_library(outside::math UNKNOWN IMPORTED)
set_target_properties(outside::math PROPERTIES
  IMPORTED_LOCATION "${MATH}" INTERFACE_LINK_LIBRARIES suite::facade)

add_executable(tool tool.c)
target_link_libraries(tool PRIVATE outside::math "$<$<NOT:$<CONFIG:Never>>:engine;idle>")
add_executable(server server.c)
target_link_libraries(server PRIVATE suite::facade)

enable_testing()
add_test(NAME tool COMMAND tool 300)
add_test(NAME server COMMAND sh -c "\"$0\" && true" $<TARGET_FILE:server>)

find_package(trace2prof REQUIRED)
