add_library(
  pyck_planner STATIC
  cpu_moves.cpp cpu_plan.cpp cpu_schedule.cpp cpu_tables.cpp cuda_plan.cpp file_mappings.cpp
  layout.cpp overlap.cpp plan.cpp tile.cpp
  lds/argument.cpp lds/bank_layout.cpp lds/choice.cpp lds/costs.cpp lds/lds_plan.cpp
  fused/cpu_pass.cpp fused/cuda_box.cpp fused/cuda_pass.cpp fused/cuda_source.cpp
  fused/expression.cpp fused/fused_plan.cpp fused/hazards.cpp fused/index_algebra.cpp
  fused/joining.cpp fused/lowering.cpp fused/pass.cpp)
target_link_libraries(pyck_planner PUBLIC pyck_common)
target_compile_options(pyck_planner PRIVATE -O2) # as fast as -O3 here, and quicker to build
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 gives these for `"literal" + std::string` and for nested default member initialisers.
  target_compile_options(pyck_planner PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
endif()
