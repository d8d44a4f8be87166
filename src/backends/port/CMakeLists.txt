# The fixed instances behind pyck.ck and pyck.ck_tile. Each is a small library of its own, opened on
# first use, so that programs that only permute never load them. It is built for each back end, as
# <name>-<back end>.

# Sets `variable` to C++ files that include the .cu sources, for a host compiler.
function(pyck_wrap_for_host variable)
  set(wrappers "")
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    list(APPEND wrappers "${CMAKE_CURRENT_BINARY_DIR}/${stem}.cpp")
    file(CONFIGURE OUTPUT "${stem}.cpp" CONTENT "#include \"${source}\"\n")
  endforeach()
  set(${variable} ${wrappers} PARENT_SCOPE)
endfunction()

pyck_wrap_for_host(ck_tile_source ck_tile.cu)
pyck_wrap_for_host(ck_source ck/backend.cu)
pyck_wrap_for_host(transfers_source ck/transfers.cu)

# The threadwise transfers show how CK's classes behave, on small arrays. They are built once, quickly.
set(quick_options -O1 -ffp-contract=off -fwrapv)
add_library(pyck_transfers OBJECT ${transfers_source})
set_target_properties(pyck_transfers PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(pyck_transfers PRIVATE pyck_common)
target_compile_options(pyck_transfers PRIVATE ${quick_options})

foreach(level ${cpu_levels})
  pyck_add_backend(ck_tile-${level} "${host_compiler}" ${ck_tile_source})
  pyck_add_backend(ck-${level} "${host_compiler}" ${ck_source})
  # After the level's own code, so that the linker prefers that level's copy of an inline function.
  target_link_libraries(pyck_ck-${level} PRIVATE $<TARGET_OBJECTS:pyck_transfers>)
  add_dependencies(pyck_ck-${level} pyck_transfers)
  foreach(name ck ck_tile)
    target_compile_options(pyck_${name}-${level} PRIVATE ${block_options} ${options_for_${level}})
  endforeach()
endforeach()

if(pyck_has_cuda)
  pyck_add_cuda_backend(ck_tile-cuda ck_tile.cu)
  pyck_add_cuda_backend(ck-cuda ck/backend.cu ck/transfers.cu)
endif()

if(PYCK_CUDA_EMULATION)
  pyck_add_backend(ck_tile-cuda-emulation "${host_compiler}" ${ck_tile_source})
  pyck_add_backend(ck-cuda-emulation "${host_compiler}" ${ck_source} ${transfers_source})
  foreach(name ck ck_tile)
    target_compile_definitions(pyck_${name}-cuda-emulation PRIVATE CK_EMULATE_CUDA)
    target_compile_options(pyck_${name}-cuda-emulation PRIVATE ${quick_options})
  endforeach()
endif()
