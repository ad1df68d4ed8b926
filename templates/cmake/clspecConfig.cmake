#[[
clspec_specialize(<target>
                  [SOURCES <path>...] [INCLUDE <glob>...] [EXCLUDE <glob>...]
                  [CONFIG <file>] [PROFILES <file>...]
                  [DEFINES <name[=value]>...] [INCLUDE_DIRECTORIES <dir>...]
                  [DEPENDS <target-or-file>...] [OUTPUT_DIRECTORY <dir>] [STRICT])

Runs `clspec gen` whenever <target> is built, and links the dispatcher into it.
#]]

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(clspec_FOUND FALSE)
  set(clspec_NOT_FOUND_MESSAGE "clspec needs CMake 3.21 or later.")
  return()
endif()

cmake_policy(VERSION 3.21)

include("${CMAKE_CURRENT_LIST_DIR}/clspecProgram.cmake")
if(NOT clspec_EXECUTABLE)
  set(clspec_FOUND FALSE)
  set(clspec_NOT_FOUND_MESSAGE "The clspec command was not found. Put it on PATH, or set clspec_EXECUTABLE.")
  return()
endif()

function(_clspec_check_target target)
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "clspec_specialize: \"${target}\" is not a target. Call this after add_executable "
                        "or add_library.")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(imported ${target} IMPORTED)
  get_target_property(done ${target} CLSPEC_OUTPUT_DIRECTORY)
  if(imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    message(FATAL_ERROR "clspec_specialize: \"${target}\" compiles nothing in this project. Name the "
                        "executable or library that calls OpenCL.")
  elseif(done)
    message(FATAL_ERROR "clspec_specialize: \"${target}\" is already specialized. List all of its SOURCES "
                        "in one call.")
  endif()
endfunction()

# Appends each path in ARGN, made absolute and with `option` in front, to the caller's `command`.
function(_clspec_add_paths option)
  foreach(path IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH path NORMALIZE)
    list(APPEND command "${option}${path}")
  endforeach()
  set(command "${command}" PARENT_SCOPE)
endfunction()

# The dispatcher is compiled as C, unless the target's options were written for C++ alone.
function(_clspec_add_dispatcher target)
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  get_target_property(sources ${target} SOURCES)
  if(NOT "C" IN_LIST languages OR (sources MATCHES "\\.(cc|cpp|cxx|C)(;|$)" AND NOT sources MATCHES "\\.c(;|$)"))
    set(language CXX)
    set(source "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/clspec_dispatcher.cpp")
    set(options -w)
  else()
    set(language C)
    set(source "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/clspec_dispatcher.c")
    set(options -w -std=gnu99)
  endif()
  if(NOT CMAKE_${language}_COMPILER_LOADED)
    message(FATAL_ERROR "clspec_specialize: the project must enable C or CXX.")
  elseif(MSVC OR NOT CMAKE_${language}_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
    set(options "")
  endif()
  set(headers "")
  if(TARGET OpenCL::OpenCL) # The target may reach OpenCL only through another library.
    set(headers "$<TARGET_GENEX_EVAL:OpenCL::OpenCL,$<TARGET_PROPERTY:OpenCL::OpenCL,INTERFACE_INCLUDE_DIRECTORIES>>")
    set(headers "$<$<TARGET_EXISTS:OpenCL::OpenCL>:${headers}>")
  endif()
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
    COMPILE_OPTIONS "${options}" INCLUDE_DIRECTORIES "${headers}"
    SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON SKIP_AUTOGEN ON SKIP_LINTING ON)
endfunction()

# Sets properties, because a target may not mix the two signatures of target_link_libraries.
function(_clspec_link target)
  set(libraries ${CMAKE_DL_LIBS})
  if(UNIX)
    list(APPEND libraries -pthread)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})

  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    set(symbol clspec_linked)
    if(APPLE OR (WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 4))
      set(symbol _${symbol})
    endif()
    if(MSVC OR "MSVC" STREQUAL "${CMAKE_C_SIMULATE_ID}" OR "MSVC" STREQUAL "${CMAKE_CXX_SIMULATE_ID}")
      target_link_options(${target} INTERFACE "LINKER:/INCLUDE:${symbol}")
    else()
      list(APPEND libraries -Wl,-u,${symbol})
    endif()
  endif()
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  endif()
endfunction()

function(clspec_specialize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STRICT" "CONFIG;OUTPUT_DIRECTORY"
                        "SOURCES;INCLUDE;EXCLUDE;PROFILES;DEFINES;INCLUDE_DIRECTORIES;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "clspec_specialize: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(TARGET "${target}")
    get_target_property(aliased ${target} ALIASED_TARGET)
    if(aliased)
      set(target ${aliased})
    endif()
  endif()
  _clspec_check_target("${target}")

  if(NOT DEFINED arg_SOURCES)
    get_target_property(arg_SOURCES ${target} SOURCE_DIR)
  endif()
  set(output ${target}_clspec)
  if(DEFINED arg_OUTPUT_DIRECTORY)
    set(output "${arg_OUTPUT_DIRECTORY}")
  endif()
  cmake_path(ABSOLUTE_PATH output BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(multi_config) # Each configuration has its own definitions, and so its own sizes.
    string(APPEND output "/$<CONFIG>")
  endif()

  set(command "${clspec_EXECUTABLE}" gen -o "${output}")
  _clspec_add_paths("" ${arg_SOURCES})
  _clspec_add_paths(--config= ${arg_CONFIG})
  _clspec_add_paths(--profile= ${arg_PROFILES})
  _clspec_add_paths(-I ${arg_INCLUDE_DIRECTORIES})
  list(TRANSFORM arg_INCLUDE PREPEND --include=)
  list(TRANSFORM arg_EXCLUDE PREPEND --exclude=)
  list(TRANSFORM arg_DEFINES PREPEND -D)
  if(arg_STRICT)
    list(APPEND command --strict)
  endif()
  set(definitions "$<JOIN:$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>,;-D>")

  # gen knows its inputs better than a build tool can, and an idle run costs a few hundredths of a second.
  # So it runs on every build, and what it leaves untouched is not compiled again.
  add_custom_target(${target}_clspec_gen
    COMMAND ${command} ${arg_INCLUDE} ${arg_EXCLUDE} "$<$<NOT:$<STREQUAL:${definitions},>>:-D${definitions}>"
            ${arg_DEFINES}
    BYPRODUCTS "${output}/clspec.c" "${output}/clspec.h" "${output}/clspec.json"
    DEPENDS ${arg_DEPENDS}
    COMMENT "Specializing the kernels of ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_dependencies(${target} ${target}_clspec_gen)
  set_target_properties(${target} PROPERTIES CLSPEC_OUTPUT_DIRECTORY "${output}")
  target_include_directories(${target} BEFORE PRIVATE "${output}")
  _clspec_add_dispatcher(${target})
  _clspec_link(${target})
endfunction()
