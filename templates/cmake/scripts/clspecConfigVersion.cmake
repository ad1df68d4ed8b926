# Installed beside the clspec command: on Windows, CMake does not look above the Scripts directory on PATH.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../share/cmake/clspec")
  include("${CMAKE_CURRENT_LIST_DIR}/../share/cmake/clspec/clspecConfigVersion.cmake")
else() # `pip install --user` puts Scripts one level deeper.
  include("${CMAKE_CURRENT_LIST_DIR}/../../share/cmake/clspec/clspecConfigVersion.cmake")
endif()
