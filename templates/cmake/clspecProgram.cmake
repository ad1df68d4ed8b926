# Sets _clspec_command to the user's choice, or the command that was installed with this package, or the one on PATH.
# The package's own is not cached, since find_package may go on to another installation.
set(_clspec_command "${clspec_EXECUTABLE}")

# The way up to the prefix from share/cmake/clspec, and from clspec/templates/cmake in each layout of site-packages.
foreach(_clspec_up ../../.. ../../../.. ../../../../.. ../../../../../..)
  foreach(_clspec_name bin/clspec Scripts/clspec.exe)
    get_filename_component(_clspec_path "${CMAKE_CURRENT_LIST_DIR}/${_clspec_up}/${_clspec_name}" ABSOLUTE)
    if(NOT _clspec_command AND EXISTS "${_clspec_path}")
      set(_clspec_command "${_clspec_path}")
    endif()
  endforeach()
endforeach()
unset(_clspec_path)

if(NOT _clspec_command)
  find_program(clspec_EXECUTABLE clspec DOC "The clspec command" NO_CMAKE_FIND_ROOT_PATH)
  mark_as_advanced(clspec_EXECUTABLE)
  set(_clspec_command "${clspec_EXECUTABLE}")
endif()
