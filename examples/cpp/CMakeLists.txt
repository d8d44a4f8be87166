# A project of its own that uses pyck's headers. With pyck installed:
#
#   cmake -S examples/cpp -B build -Dpyck_ROOT="$(python -c 'import pyck; print(*pyck.__path__)')"
#   cmake --build build && build/box_filter && build/permute_scale
cmake_minimum_required(VERSION 3.24)
project(pyck_examples LANGUAGES CXX)

find_package(pyck CONFIG REQUIRED)

option(USE_CUDA "Run on the GPU, if nvcc is found" ON)
if(USE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(USE_CUDA AND CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  set_source_files_properties(box_filter.cpp permute_scale.cpp PROPERTIES LANGUAGE CUDA)
endif()

foreach(program box_filter permute_scale)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE pyck::ck)
endforeach()
