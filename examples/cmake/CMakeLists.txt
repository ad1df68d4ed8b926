cmake_minimum_required(VERSION 3.21)
project(spectrum CXX)

find_package(OpenCL REQUIRED)

add_executable(spectrum src/main.cpp)
target_compile_features(spectrum PRIVATE cxx_std_17)
target_link_libraries(spectrum PRIVATE OpenCL::OpenCL)

# The whole migration:
find_package(clspec CONFIG REQUIRED)
clspec_specialize(spectrum)
