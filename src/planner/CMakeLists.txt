add_library(
  pyck_planner STATIC
  file_mappings.cpp layout.cpp overlap.cpp plan.cpp tile.cpp
  fused/expression.cpp fused/fused_plan.cpp fused/hazards.cpp fused/index_algebra.cpp
  fused/joining.cpp fused/lowering.cpp fused/node_reader.cpp fused/pairs.cpp fused/pass.cpp
  fused/reductions.cpp fused/scatter.cpp fused/stages.cpp
  cpu/formulas.cpp cpu/fused_pass.cpp cpu/moves.cpp cpu/plan.cpp cpu/program.cpp cpu/schedule.cpp
  cpu/rows.cpp cpu/steps.cpp cpu/tables.cpp
  gpu/plan.cpp gpu/fused/box.cpp gpu/fused/box_kernel.cpp gpu/fused/kernel.cpp gpu/fused/launch.cpp
  gpu/fused/row_kernel.cpp gpu/fused/row_team.cpp
  gpu/fused/source.cpp gpu/fused/tile.cpp gpu/fused/tile_kernel.cpp gpu/fused/tile_shape.cpp
  gpu/lds/argument.cpp gpu/lds/bank_layout.cpp gpu/lds/choice.cpp gpu/lds/costs.cpp
  gpu/lds/lds_plan.cpp)
target_link_libraries(pyck_planner PUBLIC pyck_common)
target_compile_options(pyck_planner PRIVATE -O2) # as fast as -O3 here, and quicker to build
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 gives these for `"literal" + std::string` and for nested default member initialisers.
  target_compile_options(pyck_planner PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
endif()
