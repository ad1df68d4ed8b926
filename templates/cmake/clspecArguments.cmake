# gen reads its arguments from a file, one on each line. No shell or build tool sees them, so any character and any
# length will do.

# Keeps the caller's arg_* as properties, where generator expressions can read them whatever they hold.
function(_clspec_keep_keywords target)
  foreach(keyword SOURCES CAPTURES CONFIG PROFILES TUNING INCLUDE_DIRECTORIES INCLUDE EXCLUDE DEFINES)
    string(REPLACE "\\;" ";" values "${arg_${keyword}}") # A quoted list is a list, as in CMake's own commands.
    foreach(value IN LISTS values)
      if(NOT keyword MATCHES "^(INCLUDE|EXCLUDE|DEFINES)$" AND NOT value MATCHES "^(\\$<|$)")
        cmake_path(ABSOLUTE_PATH value NORMALIZE)
      endif()
      string(REPLACE ";" "\\;" value "${value}")
      set_property(TARGET ${target} APPEND PROPERTY _CLSPEC_${keyword} "${value}")
    endforeach()
  endforeach()
  set_property(TARGET ${target} PROPERTY _CLSPEC_STRICT ${arg_STRICT})
  set_property(TARGET ${target} PROPERTY _CLSPEC_NO_HOST ${arg_NO_HOST})
endfunction()

# Appends to `lines` one line for each item that the generator expression `items` gives.
function(_clspec_add_lines option items)
  set(joined "$<JOIN:${items},\n${option}>")
  set(lines "${lines}$<$<NOT:$<STREQUAL:${joined},>>:${option}${joined}\n>" PARENT_SCOPE)
endfunction()

function(_clspec_add_keyword target option keyword)
  _clspec_add_lines("${option}" "$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},_CLSPEC_${keyword}>>")
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

# Other projects' headers seldom hold this one's sizes, and can be very large. FetchContent and vcpkg keep theirs in
# the build tree.
function(_clspec_add_own_include_directories target)
  string(REGEX REPLACE "[^A-Za-z0-9/|]" "." roots "${CMAKE_SOURCE_DIR}|${CMAKE_BINARY_DIR}")
  set(own "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,INCLUDE,^(${roots})(/|$)>")
  _clspec_add_lines(-I "$<REMOVE_DUPLICATES:$<FILTER:${own},EXCLUDE,/(CMakeFiles|_deps|vcpkg_installed)/>>")
  set(lines "${lines}" PARENT_SCOPE)
endfunction()

function(_clspec_write_arguments target language)
  set(lines "$<$<BOOL:$<TARGET_PROPERTY:${target},_CLSPEC_STRICT>>:--strict\n>")
  string(APPEND lines "$<$<BOOL:$<TARGET_PROPERTY:${target},_CLSPEC_NO_HOST>>:--no-host\n>")
  string(APPEND lines "--state=${CMAKE_BINARY_DIR}/CMakeFiles/clspec_state\n") # Targets share their host analysis.
  _clspec_add_keyword(${target} "" SOURCES)
  _clspec_add_keyword(${target} "" CAPTURES)
  _clspec_add_keyword(${target} --tuning= TUNING)
  _clspec_add_keyword(${target} --config= CONFIG)
  _clspec_add_keyword(${target} --profile= PROFILES)
  _clspec_add_keyword(${target} --include= INCLUDE)
  _clspec_add_keyword(${target} --exclude= EXCLUDE)
  _clspec_add_keyword(${target} -I INCLUDE_DIRECTORIES)
  _clspec_add_own_include_directories(${target})
  _clspec_add_lines(-D "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  _clspec_add_keyword(${target} -D DEFINES)
  get_target_property(path ${target} _CLSPEC_ARGUMENTS)
  file(GENERATE OUTPUT "${path}" CONTENT "${lines}" CONDITION "$<COMPILE_LANGUAGE:${language}>" TARGET ${target})
endfunction()
