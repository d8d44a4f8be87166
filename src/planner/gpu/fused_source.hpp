// Writes a pass as a Program for GridwiseBoxProgram.
#pragma once

#include <string>

#include "planner/gpu/fused_box.hpp"

namespace pyck::fused {

/// Where the values of a pass are found in a kernel's argument.
struct ArgumentOrder {
  ArgumentOrder(const Pass& pass, const Box& box);

  static constexpr int kBoundForms = 2;

  std::vector<int> forms;  ///< values, after the two bounds: Guards and Loads first
  int checked_forms;
  std::vector<int> tensors;  ///< arrays
  std::vector<int> scalars;  ///< values: Scalars and Constants
};

/// The source holds only numbers, and names from our own tables.
std::string write_source(const Pass& pass, const Box& box, const ArgumentOrder& order,
                         int max_rank);

}  // namespace pyck::fused
