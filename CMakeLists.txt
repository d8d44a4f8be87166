cmake_minimum_required(VERSION 3.26)
project(pyck LANGUAGES CXX)

if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14))
  message(FATAL_ERROR "pyck: needs g++ 12 or clang++ 14 or later, but ${CMAKE_CXX_COMPILER} is "
                      "version ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer compiler.")
endif()

set(PYCK_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO (if nvcc is found), ON or OFF")
option(PYCK_CUDA_EMULATION "Also build the CUDA instances for the host, for tests" OFF)
option(PYCK_WERROR "Treat compiler warnings as errors" OFF)
option(PYCK_SANITIZE "Build with AddressSanitizer and UBSan, as scripts/sanitize does" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${PYCK_WERROR})

# The include paths and warnings that all our code shares.
add_library(pyck_common INTERFACE)
target_include_directories(pyck_common INTERFACE include src)
target_compile_options(pyck_common INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")

if(PYCK_SANITIZE)
  # These follow each target's own options, so -O1 wins.
  target_compile_options(
    pyck_common INTERFACE -O1 -g1 -fno-omit-frame-pointer -fno-sanitize-recover=all
                          -fsanitize=address,undefined,float-cast-overflow)
  target_compile_definitions(pyck_common INTERFACE _GLIBCXX_ASSERTIONS)
  target_link_options(pyck_common INTERFACE -fsanitize=address,undefined)
endif()

add_subdirectory(src/planner)
add_subdirectory(src/backends)
add_subdirectory(src/pyck)

install(DIRECTORY include/ DESTINATION pyck/include)
install(FILES cmake/pyckConfig.cmake DESTINATION pyck/cmake)
if(SKBUILD_PROJECT_VERSION) # It comes from pyproject.toml, which plain CMake does not read.
  include(CMakePackageConfigHelpers)
  write_basic_package_version_file(pyckConfigVersion.cmake VERSION ${SKBUILD_PROJECT_VERSION}
                                   COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/pyckConfigVersion.cmake" DESTINATION pyck/cmake)
endif()
