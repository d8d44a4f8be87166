// Chooses how the CPU rearranges one tile, and makes that transfer's tables.
#pragma once

#include <vector>

#include "backends/cpu/instances.hpp"
#include "planner/layout.hpp"

namespace pyck::cpu {

/// An argument, with the tables that it points to.
struct OwningArgument : Argument {
  ck::Table<ck::long_index_t> keep(std::vector<ck::long_index_t> offsets) {
    const auto& kept = offset_tables.emplace_back(std::move(offsets));
    return {kept.data(), static_cast<ck::index_t>(kept.size())};
  }

  std::vector<std::vector<ck::long_index_t>> offset_tables;
  std::vector<ck::OffsetPair> steps;
  std::vector<ck::ShuffleSource> sources;
};

/// The offsets on one side of every index of `axes`, first axis fastest, from the lowest.
std::vector<ck::long_index_t> offsets_of(const Axes& axes, Side side);

/// Sets `argument.problem.moves` for a tile of single bytes, and returns the instance.
/// `tile` is in the destination's order.
std::int32_t plan_moves(Axes tile, OwningArgument& argument);

}  // namespace pyck::cpu
