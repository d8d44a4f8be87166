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
  set(runtime "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cuda/runtime.cpp")
  pyck_add_backend(${name} "nvcc ${CMAKE_CUDA_COMPILER_VERSION}" ${ARGN} "${runtime}")
  set_target_properties(pyck_${name} PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY Static
                                                CUDA_VISIBILITY_PRESET hidden)
  string(REPLACE ";" "," architectures "${CMAKE_CUDA_ARCHITECTURES}")
  set_source_files_properties("${runtime}" PROPERTIES COMPILE_DEFINITIONS
                              PYCK_CUDA_ARCHITECTURES="${architectures}")
  target_include_directories(pyck_${name} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endfunction()

set(host_compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")

# No arithmetic step is fused with another. Neither errno nor the exception flags are ever read,
# which lets selections and square roots vectorise. The rest keeps GCC from turning selections into
# branches before it does so, from putting them off until it has run out of registers, and from
# compiling each loop again for shorter vectors.
set(block_functions cpu/block_functions.cpp cpu/block_functions_casts.cpp
                    cpu/block_functions_uniform.cpp cpu/fold_functions.cpp cpu/link_functions.cpp)
set(block_options -O2 -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND block_options -ftree-vectorize -fvect-cost-model=dynamic -fno-thread-jumps
                            -fno-tree-pre -fno-tree-sink -fno-tree-ter
                            --param=vect-epilogues-nomask=0)
else()
  list(APPEND block_options -Wno-pass-failed -DCK_SILENCES_PASS_FAILED)
endif()
if(PYCK_SANITIZE) # Checked loops do not vectorise anyway.
  list(REMOVE_ITEM block_options -O2 -ftree-vectorize)
endif()
set_source_files_properties(${block_functions} PROPERTIES COMPILE_OPTIONS "${block_options}")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(cpu_levels x86-64-v2 x86-64-v3 x86-64-v4)
  foreach(level ${cpu_levels})
    set(options_for_${level} -march=${level})
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(cpu_levels neon)
else()
  message(FATAL_ERROR "pyck: builds for x86-64 and aarch64, not for ${CMAKE_SYSTEM_PROCESSOR}")
endif()
foreach(level ${cpu_levels})
  pyck_add_backend(${level} "${host_compiler}" cpu/backend.cpp cpu/thread_pool.cpp ${block_functions})
  target_compile_options(pyck_${level} PRIVATE ${options_for_${level}})
endforeach()

include("${PROJECT_SOURCE_DIR}/cmake/enable_cuda.cmake")
if(pyck_has_cuda)
  pyck_add_cuda_backend(cuda cuda/backend.cu cuda/programs.cu)
endif()

if(PYCK_CUDA_EMULATION)
  pyck_add_backend(cuda-emulation "${host_compiler}" cuda/backend_emulation.cpp
                   cuda/runtime_emulation.cpp)
  target_compile_definitions(pyck_cuda-emulation PRIVATE CK_EMULATE_CUDA)
  target_compile_options(pyck_cuda-emulation PRIVATE -O1 -ffp-contract=off) # quick to build
endif()

add_subdirectory(port)
