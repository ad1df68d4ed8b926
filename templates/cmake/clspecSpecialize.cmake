#[[
clspec_specialize(<target>
                  [SOURCES <path>...] [INCLUDE <glob>...] [EXCLUDE <glob>...]
                  [CONFIG <file>] [PROFILES <file>...] [CAPTURES <dir>...] [TUNING <file>...]
                  [DEFINES <name[=value]>...] [INCLUDE_DIRECTORIES <dir>...]
                  [DEPENDS <target-or-file>...] [OUTPUT_DIRECTORY <dir>] [STRICT] [NO_HOST])

Runs `clspec gen` whenever <target> is built, and links the dispatcher into it.
#]]

include("${CMAKE_CURRENT_LIST_DIR}/clspecArguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/clspecDispatcher.cmake")

# Sets `target` to the one that `name` stands for, if that can be specialized.
function(_clspec_resolve_target name)
  if(NOT TARGET "${name}")
    message(FATAL_ERROR "clspec_specialize: \"${name}\" is not a target. Call this after add_executable "
                        "or add_library.")
  endif()
  get_target_property(type ${name} TYPE)
  get_target_property(imported ${name} IMPORTED)
  get_target_property(done ${name} CLSPEC_OUTPUT_DIRECTORY)
  if(imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    message(FATAL_ERROR "clspec_specialize: \"${name}\" compiles nothing in this project. Name the "
                        "executable or library that calls OpenCL.")
  elseif(done)
    message(FATAL_ERROR "clspec_specialize: \"${name}\" is already specialized. List all of its SOURCES "
                        "in one call.")
  endif()
  get_target_property(target ${name} NAME)
  set(target ${target} PARENT_SCOPE)
endfunction()

# gen knows its inputs better than a build tool can, and an idle run costs a few hundredths of a second.
# So it runs on every build, and what it leaves untouched is not compiled again.
function(_clspec_add_gen target arguments output)
  set(files "")
  set(targets "")
  foreach(dependency IN LISTS ARGN)
    if(TARGET "${dependency}")
      list(APPEND targets "${dependency}")
    else()
      list(APPEND files "${dependency}")
    endif()
  endforeach()
  get_property(command GLOBAL PROPERTY _CLSPEC_COMMAND)
  add_custom_target(${target}_clspec_gen
    COMMAND "${command}" gen "@${arguments}" -o "${output}"
    BYPRODUCTS "${output}/clspec.c" "${output}/clspec.h" "${output}/clspec.json"
    DEPENDS ${files}
    COMMENT "Specializing the kernels of ${target}"
    VERBATIM)
  if(targets)
    add_dependencies(${target}_clspec_gen ${targets})
  endif()
  add_dependencies(${target} ${target}_clspec_gen)
endfunction()

# Runs when the whole project has been read, and so sees the sources and properties that were added after the call.
function(_clspec_finish target)
  _clspec_choose_language(${target})
  _clspec_write_arguments(${target} ${language})
  _clspec_compile_dispatcher(${target} ${language})
  _clspec_link_dispatcher(${target} ${language})
  get_property(folder TARGET ${target} PROPERTY FOLDER)
  set_property(TARGET ${target}_clspec_gen PROPERTY FOLDER ${folder})
endfunction()

function(clspec_specialize name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STRICT;NO_HOST" "CONFIG;OUTPUT_DIRECTORY"
                        "SOURCES;INCLUDE;EXCLUDE;PROFILES;CAPTURES;TUNING;DEFINES;INCLUDE_DIRECTORIES;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "clspec_specialize: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword SOURCES CONFIG OUTPUT_DIRECTORY) # A misspelt variable must not select the default.
    if(keyword IN_LIST ARGN AND "${arg_${keyword}}" STREQUAL "")
      message(FATAL_ERROR "clspec_specialize: ${keyword} has no value.")
    endif()
  endforeach()
  _clspec_resolve_target("${name}")

  if(NOT DEFINED arg_SOURCES)
    get_target_property(arg_SOURCES ${target} SOURCE_DIR)
  endif()
  if(NOT DEFINED arg_OUTPUT_DIRECTORY)
    set(arg_OUTPUT_DIRECTORY ${target}_clspec)
  endif()
  cmake_path(ABSOLUTE_PATH arg_OUTPUT_DIRECTORY BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE
             OUTPUT_VARIABLE output)
  set(private "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}_clspec") # What CMake writes survives a deleted output.
  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(multi_config) # Each configuration has its own definitions, and so its own sizes.
    string(APPEND output "/$<CONFIG>")
    string(APPEND private "/$<CONFIG>")
  endif()
  set_target_properties(${target} PROPERTIES
    CLSPEC_OUTPUT_DIRECTORY "${output}" _CLSPEC_ARGUMENTS "${private}/arguments.txt")

  _clspec_keep_keywords(${target})
  _clspec_add_gen(${target} "${private}/arguments.txt" "${output}" ${arg_DEPENDS})
  _clspec_expose_output(${target} "${private}" "${output}")
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY \"\${CMAKE_BINARY_DIR}\" CALL _clspec_finish ${target})")
endfunction()
