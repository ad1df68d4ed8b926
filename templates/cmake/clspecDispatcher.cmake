# Compiles the generated clspec.c into a target, and links what it needs.

# Copies variables from the directory that made the target. Another directory may have enabled other languages.
macro(_clspec_read_variables target)
  get_target_property(directory ${target} BINARY_DIR)
  foreach(variable ${ARGN})
    get_directory_property(${variable} DIRECTORY "${directory}" DEFINITION ${variable})
  endforeach()
endmacro()

# Sets `language` to one that the target's options were written for.
function(_clspec_choose_language target)
  _clspec_read_variables(${target} CMAKE_C_COMPILER_LOADED CMAKE_CXX_COMPILER_LOADED)
  get_target_property(sources ${target} SOURCES)
  set(cxx_suffix "\\.(cc|cpp|cxx|c\\+\\+|C|CPP)(;|>|$)")
  if(CMAKE_CXX_COMPILER_LOADED AND (NOT CMAKE_C_COMPILER_LOADED OR sources MATCHES "${cxx_suffix}"))
    set(language CXX PARENT_SCOPE)
  elseif(CMAKE_C_COMPILER_LOADED)
    set(language C PARENT_SCOPE)
  else()
    message(FATAL_ERROR "clspec_specialize: the directory of \"${target}\" must enable C or CXX.")
  endif()
endfunction()

# The output itself stays off the include path, where its kernels/ would hide the project's own headers.
function(_clspec_expose_output target private output)
  cmake_path(IS_PREFIX CMAKE_CURRENT_BINARY_DIR "${output}" is_near)
  if(is_near) # MSVC reads source in the local code page, so it could misread the name of the user's directory.
    cmake_path(RELATIVE_PATH output BASE_DIRECTORY "${private}")
  endif()
  foreach(name clspec.c clspec.h)
    file(GENERATE OUTPUT "${private}/${name}" CONTENT "#include \"${output}/${name}\"\n")
  endforeach()
  target_include_directories(${target} BEFORE PRIVATE "${private}")
endfunction()

function(_clspec_compile_dispatcher target language)
  _clspec_read_variables(${target} MSVC CMAKE_${language}_COMPILER_ID)
  set(options "")
  if(CMAKE_${language}_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
    list(APPEND options -w)
    if(language STREQUAL "C" AND NOT MSVC)
      list(APPEND options -std=gnu99)
    endif()
  endif()
  if(MSVC) # Older projects pass /Yu themselves.
    list(APPEND options /Y-)
  endif()
  set(source "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/clspec_dispatcher.c")
  if(language STREQUAL "CXX")
    string(APPEND source pp)
  endif()
  target_sources(${target} PRIVATE "${source}")
  set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES
    COMPILE_OPTIONS "${options}" CXX_SCAN_FOR_MODULES OFF
    SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON SKIP_AUTOGEN ON SKIP_LINTING ON)
endfunction()

# Sets `flag` to what makes a linker take the dispatcher from an archive, even when the OpenCL library comes first.
function(_clspec_keeping_flag target language)
  _clspec_read_variables(${target} MSVC CMAKE_${language}_SIMULATE_ID CMAKE_SIZEOF_VOID_P)
  set(symbol clspec_linked)
  if(APPLE OR (WIN32 AND CMAKE_SIZEOF_VOID_P EQUAL 4))
    set(symbol _${symbol})
  endif()
  if(MSVC)
    set(flag -INCLUDE:${symbol} PARENT_SCOPE)
  elseif(CMAKE_${language}_SIMULATE_ID STREQUAL "MSVC")
    set(flag -Wl,-INCLUDE:${symbol} PARENT_SCOPE)
  else()
    set(flag -Wl,-u,${symbol} PARENT_SCOPE)
  endif()
endfunction()

# Sets properties, because a target may not mix the two signatures of target_link_libraries. Flags go among the
# libraries, because link options do not pass through a private dependency unless the user's project sets CMP0099.
function(_clspec_link_dispatcher target language)
  _clspec_read_variables(${target} CMAKE_DL_LIBS)
  set(libraries ${CMAKE_DL_LIBS})
  if(UNIX)
    list(APPEND libraries -pthread)
  endif()
  get_target_property(type ${target} TYPE)
  # Objects may end up in an archive, or in a shared library whose users must not insist on the symbol.
  # Only an ELF linker lets it be missing.
  if(type STREQUAL "STATIC_LIBRARY" OR (type STREQUAL "OBJECT_LIBRARY" AND UNIX AND NOT APPLE))
    _clspec_keeping_flag(${target} ${language})
    list(APPEND libraries ${flag})
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES ${libraries})
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${libraries})
  endif()
endfunction()
