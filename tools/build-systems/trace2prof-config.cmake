# trace2prof_optimize(TARGET
#   [ARGS ARGUMENT...]            the training run's command line
#   [DEPENDS FILE...]             what that run reads
#   [INPUTS INPUT... BINARY ELF]  instead of training: recordings or counts, and the build that ran
#   [LIBRARIES TARGET...]         static or object libraries to optimize with it
#   [RECORD_OPTIONS OPTION...] [EXPORT_OPTIONS OPTION...])
#
# Builds a copy of the program TARGET, records a run of it, and compiles TARGET with the profile.
# Call it once the targets have all their sources and flags.
cmake_policy(VERSION 3.20)

find_program(TRACE2PROF_EXECUTABLE trace2prof REQUIRED NO_CMAKE_FIND_ROOT_PATH
  HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
set(TRACE2PROF_RECORD_OPTIONS "" CACHE STRING "For every trace2prof record, such as --emulate")

function(_trace2prof_add_flags target)
  foreach(flag IN LISTS ARGN)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX>:${flag}>")
  endforeach()
endfunction()

# In the list `variable`, replaces the libraries in `copied`, under any alias, with their copies.
function(_trace2prof_link_copies variable copied)
  set(result "")
  foreach(item IN LISTS ${variable})
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" name "${item}")
    if(TARGET "${name}")
      get_target_property(library ${name} NAME)
      if(library IN_LIST copied)
        string(REPLACE "${name}" ${library}-training item "${item}")
      endif()
    endif()
    list(APPEND result "${item}")
  endforeach()
  set(${variable} "${result}" PARENT_SCOPE)
endfunction()

# Adds TARGET-training, which links the like copies of the targets in `copied`.
function(_trace2prof_copy target copied)
  set(copy ${target}-training)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(${copy} EXCLUDE_FROM_ALL)
  else()
    string(REPLACE "_LIBRARY" "" type ${type})
    add_library(${copy} ${type} EXCLUDE_FROM_ALL)
  endif()

  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    if(EXISTS "${folder}/${source}")
      set(source "${folder}/${source}")
    endif()
    target_sources(${copy} PRIVATE "${source}")
  endforeach()

  set(usage COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES
    LINK_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS PRECOMPILE_HEADERS)
  list(TRANSFORM usage PREPEND INTERFACE_ OUTPUT_VARIABLE interface)
  foreach(property IN LISTS usage interface ITEMS BUILD_RPATH COMPILE_FLAGS C_EXTENSIONS C_STANDARD
      C_VISIBILITY_PRESET CXX_EXTENSIONS CXX_STANDARD CXX_VISIBILITY_PRESET ENABLE_EXPORTS
      INTERPROCEDURAL_OPTIMIZATION LINK_FLAGS POSITION_INDEPENDENT_CODE)
    get_property(value TARGET ${target} PROPERTY ${property})
    if(property MATCHES "LINK_LIBRARIES")
      _trace2prof_link_copies(value "${copied}")
    endif()
    if(NOT "${value}" STREQUAL "")
      set_property(TARGET ${copy} PROPERTY ${property} "${value}")
    endif()
  endforeach()
  get_directory_property(definitions DIRECTORY "${folder}" COMPILE_DEFINITIONS)
  target_compile_definitions(${copy} PRIVATE ${definitions})
  get_property(dependencies TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  if(dependencies)
    add_dependencies(${copy} ${dependencies})
  endif()
endfunction()

function(trace2prof_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "BINARY"
    "ARGS;DEPENDS;INPUTS;LIBRARIES;RECORD_OPTIONS;EXPORT_OPTIONS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "trace2prof_optimize does not take ${arg_UNPARSED_ARGUMENTS}; "
      "put the program's arguments after ARGS")
  endif()
  if(arg_INPUTS AND NOT arg_BINARY OR arg_BINARY AND NOT arg_INPUTS)
    message(FATAL_ERROR "INPUTS need the BINARY that they were recorded from; give both or neither")
  endif()

  set(compiler ${CMAKE_CXX_COMPILER_ID})
  if(NOT compiler)
    set(compiler ${CMAKE_C_COMPILER_ID})
  endif()
  if(compiler STREQUAL "Clang")
    set(format llvm)
    set(debug_flags -g -fdebug-info-for-profiling)
    set(use_flag -fprofile-sample-use)
  elseif(compiler STREQUAL "GNU")
    set(format gcc)
    set(debug_flags -g)
    set(use_flag -fauto-profile)
  else()
    message(FATAL_ERROR "${compiler} takes no sample profile; build with clang or GCC")
  endif()

  set(targets ${target} ${arg_LIBRARIES})
  foreach(each IN LISTS targets)
    _trace2prof_add_flags(${each} ${debug_flags})
  endforeach()
  target_link_options(${target} PRIVATE LINKER:--build-id)

  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}$<$<BOOL:$<CONFIG>>:-$<CONFIG>>")
  if(arg_INPUTS)
    # The depfile must not hold paths that are relative to the sources.
    list(TRANSFORM arg_INPUTS PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/" REGEX "^[^/@]")
    list(TRANSFORM arg_INPUTS REPLACE "^@([^/])" "@${CMAKE_CURRENT_SOURCE_DIR}/\\1")
    cmake_path(ABSOLUTE_PATH arg_BINARY)
    set(export_depends ${arg_DEPENDS})
  else()
    foreach(each IN LISTS targets)
      _trace2prof_copy(${each} "${arg_LIBRARIES}")
    endforeach()
    set(arg_BINARY $<TARGET_FILE:${target}-training>)
    set(arg_INPUTS "${stem}.data")
    set(export_depends "${stem}.data")
    add_custom_command(OUTPUT "${stem}.data"
      COMMAND ${TRACE2PROF_EXECUTABLE} record -o "${stem}.data" ${TRACE2PROF_RECORD_OPTIONS}
        ${arg_RECORD_OPTIONS} -- ${arg_BINARY} ${arg_ARGS}
      DEPENDS ${target}-training ${arg_DEPENDS}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      COMMENT "Training ${target}" VERBATIM)
  endif()

  # Make needs one file that says when the export ran, and another for when the profile changed.
  add_custom_command(OUTPUT "${stem}.exported" BYPRODUCTS "${stem}.prof"
    COMMAND ${TRACE2PROF_EXECUTABLE} export ${arg_INPUTS} --binary ${arg_BINARY} -f ${format}
      ${arg_EXPORT_OPTIONS} -o "${stem}.exported" --depfile "${stem}.d"
    COMMAND ${CMAKE_COMMAND} -E touch "${stem}.exported"
    COMMAND ${CMAKE_COMMAND} -E copy_if_different "${stem}.exported" "${stem}.prof"
    DEPENDS ${export_depends} DEPFILE "${stem}.d"
    COMMENT "Exporting the profile of ${target}" VERBATIM)
  add_custom_target(${target}-profile DEPENDS "${stem}.exported")

  # Compilers do not list a profile among an object's dependencies, but they do list a header.
  add_custom_command(OUTPUT "${stem}.prof.h"
    COMMAND ${CMAKE_COMMAND} -E touch "${stem}.prof.h"
    DEPENDS "${stem}.prof" COMMENT "The profile of ${target} has changed" VERBATIM)
  add_custom_target(${target}-profile-header DEPENDS "${stem}.prof.h")
  add_dependencies(${target}-profile-header ${target}-profile)
  foreach(each IN LISTS targets)
    add_dependencies(${each} ${target}-profile-header)
    _trace2prof_add_flags(${each} "${use_flag}=${stem}.prof" "-include${stem}.prof.h")
  endforeach()
  # With link-time optimization, the linker compiles too.
  target_link_options(${target} PRIVATE "${use_flag}=${stem}.prof")
endfunction()
