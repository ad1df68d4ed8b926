# Installed beside the clspec command: on Windows, CMake does not look above the Scripts directory on PATH.
include("${CMAKE_CURRENT_LIST_DIR}/../share/cmake/clspec/clspecConfig.cmake")
