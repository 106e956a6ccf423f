# Runs at build time: cmake -D... -P export.cmake -- COMMAND, where COMMAND writes STEM.exported.
# The files that the compiler reads change only if the profile does.
cmake_policy(VERSION 3.20)

set(command "")
set(in_command FALSE)
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(i RANGE ${last})
  if(in_command)
    list(APPEND command "${CMAKE_ARGV${i}}")
  elseif(CMAKE_ARGV${i} STREQUAL "--")
    set(in_command TRUE)
  endif()
endforeach()

# The files are written under another name first, so that a stopped build leaves no half of one.
function(update path contents)
  file(WRITE "${path}.new" "${contents}")
  execute_process(COMMAND ${CMAKE_COMMAND} -E copy_if_different "${path}.new" "${path}"
    COMMAND_ERROR_IS_FATAL ANY)
  file(REMOVE "${path}.new")
endfunction()

# Only the export can tell whether the input is a trace. If not, it names the option to leave out.
execute_process(COMMAND ${command} ${WISHES} RESULT_VARIABLE status ERROR_VARIABLE messages)
if(status AND WISHES AND messages MATCHES "${WISHES}")
  execute_process(COMMAND ${command} RESULT_VARIABLE status ERROR_VARIABLE messages)
endif()
string(STRIP "${messages}" messages)
if(messages)
  message("${messages}")
endif()

if(status EQUAL 0)
  cmake_path(GET PROFILE PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND ${CMAKE_COMMAND} -E copy_if_different "${STEM}.exported" "${PROFILE}"
    COMMAND_ERROR_IS_FATAL ANY)
  file(SHA256 "${PROFILE}" digest)
  string(REGEX REPLACE "[\\\"]" "\\\\\\0" quoted "${PROFILE}")
  update("${STEM}.prof.flags" "\"${USE_FLAG}=${quoted}\"\n")
  update("${STEM}.prof.h" "/* The profile is ${digest}. */\n")
elseif(status EQUAL 1 AND NOT IS_REQUIRED)
  # Training need not reach every library.
  message("${OWNER} is compiled without a profile")
  file(REMOVE "${PROFILE}")
  update("${STEM}.prof.flags" "")
  update("${STEM}.prof.h" "/* There is no profile. */\n")
else()
  message(FATAL_ERROR "${OWNER} has no profile; mend the cause above")
endif()
file(TOUCH "${STEM}.exported")
