# Finds the clspec command that was installed with this package, or else the one on PATH.
function(_clspec_find_program)
  set(hints "")
  # The way up to the prefix from share/cmake/clspec, and from site-packages/clspec/templates/cmake on
  # Windows and elsewhere.
  foreach(up ../../.. ../../../../.. ../../../../../..)
    get_filename_component(prefix "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${up}" ABSOLUTE)
    list(APPEND hints "${prefix}/bin" "${prefix}/Scripts")
  endforeach()
  if(NOT EXISTS "${clspec_EXECUTABLE}")
    unset(clspec_EXECUTABLE CACHE)
  endif()
  find_program(clspec_EXECUTABLE clspec HINTS ${hints} DOC "The clspec command" NO_CMAKE_FIND_ROOT_PATH)
  mark_as_advanced(clspec_EXECUTABLE)
endfunction()

_clspec_find_program()
