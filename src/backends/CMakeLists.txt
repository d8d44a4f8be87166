# Each back end is a shared library that exports one function, so that code built for different
# instruction sets can never be mixed.
find_package(Threads REQUIRED)

function(pyck_add_backend name compiler)
  add_library(pyck_${name} MODULE ${ARGN})
  target_compile_definitions(pyck_${name} PRIVATE PYCK_BACKEND_NAME="${name}"
                                                  PYCK_COMPILER="${compiler}")
  target_link_libraries(pyck_${name} PRIVATE pyck_common Threads::Threads)
  target_link_options(pyck_${name} PRIVATE
                      "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  install(TARGETS pyck_${name} LIBRARY DESTINATION pyck/lib)
endfunction()

function(pyck_add_cuda_backend name)
  pyck_add_backend(${name} "nvcc ${CMAKE_CUDA_COMPILER_VERSION}" ${ARGN}
                   "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cuda/runtime.cpp")
  set_target_properties(pyck_${name} PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static
                                                CUDA_VISIBILITY_PRESET hidden)
  target_link_libraries(pyck_${name} PRIVATE CUDA::cudart_static)
endfunction()

set(host_compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# No arithmetic step is fused with another. Neither errno nor the exception flags are ever read,
# which lets selections and square roots vectorise. The rest keeps GCC from turning selections into
# branches before it does so, and from compiling each loop again for shorter vectors.
set(block_functions cpu/block_functions.cpp cpu/block_functions_casts.cpp)
set(block_options -O2 -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND block_options -ftree-vectorize -fvect-cost-model=dynamic -fno-thread-jumps
                            -fno-tree-pre -fno-tree-sink --param=vect-epilogues-nomask=0)
else()
  list(APPEND block_options -Wno-pass-failed)
endif()
set_source_files_properties(${block_functions} PROPERTIES COMPILE_OPTIONS "${block_options}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  foreach(level x86-64-v2 x86-64-v3 x86-64-v4)
    pyck_add_backend(${level} "${host_compiler}" cpu/backend.cpp cpu/thread_pool.cpp
                     ${block_functions})
    target_compile_options(pyck_${level} PRIVATE -march=${level})
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  pyck_add_backend(neon "${host_compiler}" cpu/backend.cpp cpu/thread_pool.cpp
                     ${block_functions})
else()
  message(FATAL_ERROR "pyck: builds for x86-64 and aarch64, not for ${CMAKE_SYSTEM_PROCESSOR}")
endif()

if(PYCK_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(PYCK_CUDA AND (CMAKE_CUDA_COMPILER OR NOT PYCK_CUDA STREQUAL "AUTO"))
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90) # machine code for both, and PTX for later GPUs
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  set(pyck_has_cuda TRUE)
  pyck_add_cuda_backend(cuda cuda/backend.cu cuda/programs.cu)
  message(STATUS "pyck: building for the CPU and CUDA, with nvcc ${CMAKE_CUDA_COMPILER_VERSION}")
elseif(PYCK_CUDA)
  message(NOTICE "pyck: no nvcc was found, so this build is for the CPU only")
else()
  message(STATUS "pyck: PYCK_CUDA is off, so this build is for the CPU only")
endif()

if(PYCK_CUDA_EMULATION)
  pyck_add_backend(cuda-emulation "${host_compiler}" cuda/backend_emulation.cpp
                   cuda/runtime_emulation.cpp)
  target_compile_definitions(pyck_cuda-emulation PRIVATE CK_EMULATE_CUDA)
  target_compile_options(pyck_cuda-emulation PRIVATE -O1 -ffp-contract=off) # quick to build
endif()

add_subdirectory(port)
