# Enables the CUDA language as PYCK_CUDA asks, says what will be built, and sets pyck_has_cuda.
# It does without FindCUDAToolkit, which needs a libcudart.so that NVIDIA's wheels lack.
set(pyck_has_cuda FALSE)
if(NOT PYCK_CUDA)
  message(STATUS "pyck: PYCK_CUDA is off, so this build is for the CPU only")
  return()
endif()

# The nvcc of those wheels may look for its libraries in lib64, while they lie in lib.
find_program(nvcc NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc NO_CACHE NO_CMAKE_SYSTEM_PATH)
if(nvcc)
  file(REAL_PATH "${nvcc}" nvcc)
  cmake_path(SET toolkit_lib NORMALIZE "${nvcc}/../../lib")
  if(EXISTS "${toolkit_lib}/libcudart_static.a")
    set(ENV{CUDAFLAGS} "$ENV{CUDAFLAGS} -L\"${toolkit_lib}\"")
  endif()
endif()

if(PYCK_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    if(nvcc)
      message(NOTICE "pyck: ${nvcc} does not work here, so this build is for the CPU only. "
                     "To see why, set CMAKE_ARGS=-DPYCK_CUDA=ON.")
    else()
      message(NOTICE "pyck: no nvcc was found, so this build is for the CPU only")
    endif()
    unset(CMAKE_CUDA_COMPILER CACHE) # A kept build folder must look again.
    return()
  endif()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80 90) # machine code and PTX for both: Jetson's sm_87 needs PTX
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "pyck: needs nvcc 12 or later, but ${CMAKE_CUDA_COMPILER} is version "
                      "${CMAKE_CUDA_COMPILER_VERSION}. Set CUDACXX to a newer one, or "
                      "CMAKE_ARGS=-DPYCK_CUDA=OFF to build for the CPU only.")
endif()
set(pyck_has_cuda TRUE)
message(STATUS "pyck: building for the CPU and CUDA, with nvcc ${CMAKE_CUDA_COMPILER_VERSION}")
