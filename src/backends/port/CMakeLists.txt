# The fixed instances behind pyck.ck and pyck.ck_tile. Each is a small library of its own, opened on
# first use, so that programs that only permute never load them.

# Compiles the .cu sources twice: as <name>-host, on emulated blocks, and as <name>-cuda.
function(pyck_add_port_backends name)
  set(host_sources "")
  foreach(source ${ARGN})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source STEM stem)
    set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${name}-host/${stem}.cpp")
    file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"${source}\"\n")
    list(APPEND host_sources "${wrapper}")
  endforeach()
  pyck_add_backend(${name}-host "${host_compiler}" ${host_sources})
  # The emulation costs more than optimising further could save.
  target_compile_options(pyck_${name}-host PRIVATE -O1 -ffp-contract=off -fwrapv)
  if(pyck_has_cuda)
    pyck_add_cuda_backend(${name}-cuda ${ARGN})
  endif()
endfunction()

pyck_add_port_backends(ck_tile ck_tile.cu)
pyck_add_port_backends(ck ck/backend.cu)
