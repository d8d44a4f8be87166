// Plans a pass for GridwiseBoxProgram. Each function takes a pass that `choose_box` has ordered.
#pragma once

#include <optional>

#include "planner/gpu/fused/box.hpp"
#include "planner/gpu/fused/kernel.hpp"

namespace pyck::fused {

/// Whether nearly all of the pass would move in aligned vectors.
bool suits_boxes(const Pass& pass, const Box& box, const std::vector<Placement>& placements);

Kernel make_box_kernel(const Pass& pass, const Box& box, const std::vector<Placement>& placements);

struct FixedKernel {
  std::size_t row;  ///< of cuda::program_instances
  Kernel kernel;
  bool is_best;  ///< new source would be no faster
};

std::optional<FixedKernel> find_fixed_kernel(const Pass& pass, const Box& box,
                                             const std::vector<Placement>& placements);

}  // namespace pyck::fused
