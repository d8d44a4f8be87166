// Searches for the quickest way in which GridwiseLdsPermute can make a copy.
#pragma once

#include <optional>

#include "planner/target_plans.hpp"

namespace pyck::cuda {

/// Nothing, if no tile of the layout has runs that are worth gathering.
std::optional<Launch> plan_lds(const Layout& layout, const pyck_machine& machine);

}  // namespace pyck::cuda
