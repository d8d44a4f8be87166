# A project of its own that uses pyck's headers. With pyck installed:
#
#   cmake -S examples/cpp -B build -Dpyck_ROOT="$(python -c 'import pyck; print(*pyck.__path__)')"
#   cmake --build build && build/box_filter
cmake_minimum_required(VERSION 3.24)
project(box_filter LANGUAGES CXX)

find_package(pyck CONFIG REQUIRED)

option(USE_CUDA "Run on the GPU, if nvcc is found" ON)
if(USE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(USE_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  set_source_files_properties(box_filter.cpp PROPERTIES LANGUAGE CUDA)
endif()

add_executable(box_filter box_filter.cpp)
target_link_libraries(box_filter PRIVATE pyck::ck)
