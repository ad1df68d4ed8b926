include("${CMAKE_CURRENT_LIST_DIR}/../share/cmake/clspec/clspecConfigVersion.cmake")
