// Fills in the argument of GridwiseLdsPermute for a choice that has been made.
#pragma once

#include "planner/gpu/lds/bank_layout.hpp"
#include "planner/target_plans.hpp"

namespace pyck::cuda {

Launch make_launch(const Problem& problem, const Choice& choice, const BankLayout& banks);

/// The most shared memory that such a launch needs beside the tile. Quicker than making one.
int64_t bytes_of_tables(const Tile& tile, const Pieces& pieces);

}  // namespace pyck::cuda
