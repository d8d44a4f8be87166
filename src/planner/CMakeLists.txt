add_library(pyck_planner STATIC cpu_moves.cpp cpu_plan.cpp cuda_lds_plan.cpp cuda_plan.cpp
                                layout.cpp overlap.cpp plan.cpp tile.cpp)
target_link_libraries(pyck_planner PUBLIC pyck_common)
