# find_package(pyck CONFIG) defines pyck::ck: the header-only libraries ck and ck_tile.
# This folder lies beside include/, both in the source tree and in the installed Python package.
if(NOT TARGET pyck::ck)
  get_filename_component(_pyck_include "${CMAKE_CURRENT_LIST_DIR}/../include" ABSOLUTE)
  add_library(pyck::ck INTERFACE IMPORTED)
  target_include_directories(pyck::ck INTERFACE "${_pyck_include}")
  target_compile_features(pyck::ck INTERFACE cxx_std_17)
  unset(_pyck_include)
endif()
