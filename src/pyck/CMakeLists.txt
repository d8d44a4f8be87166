# pyck._ext: Cython, then C++, then one module for every Python from 3.11 on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import numpy; print(numpy.get_include())"
  OUTPUT_VARIABLE numpy_include
  OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND_ERROR_IS_FATAL ANY)

file(GLOB_RECURSE cython_parts CONFIGURE_DEPENDS _native/*.pxi)
add_custom_command(
  OUTPUT _ext.cpp
  COMMAND Python::Interpreter -m cython --cplus --module-name pyck._ext
          "${CMAKE_CURRENT_SOURCE_DIR}/_ext.pyx" --output-file _ext.cpp
  DEPENDS _ext.pyx ${cython_parts}
  VERBATIM)

Python_add_library(_ext MODULE USE_SABI 3.11 WITH_SOABI "${CMAKE_CURRENT_BINARY_DIR}/_ext.cpp")
target_include_directories(_ext SYSTEM PRIVATE "${numpy_include}")
if(NOT SKBUILD_PROJECT_VERSION_FULL) # It comes from pyproject.toml, which plain CMake does not read.
  set(SKBUILD_PROJECT_VERSION_FULL 0+unknown)
endif()
target_compile_definitions(
  _ext PRIVATE PYCK_VERSION="${SKBUILD_PROJECT_VERSION_FULL}"
               NPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION NPY_TARGET_VERSION=NPY_2_0_API_VERSION)
# The limited API makes a call of every reference count, and this saves each a jump.
target_compile_options(_ext PRIVATE -fno-plt)
target_link_libraries(_ext PRIVATE pyck_planner pyck_common)
install(TARGETS _ext LIBRARY DESTINATION pyck)
