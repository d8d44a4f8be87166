// How long GridwiseLdsPermute is expected to take, relative to a plain copy.
#pragma once

#include "planner/gpu/lds/choice.hpp"

namespace pyck::cuda {

/// With pieces and banks of a usual kind: enough to shortlist tiles.
double guess_time(const pyck_machine& machine, const Tile& tile);

/// Before a layout has been made: enough to shortlist pieces.
double guess_conflicts(const Tile& tile, const Pieces& pieces);

/// `lds_bytes` is all that a block needs, and `conflicts` is as in BankLayout.
double estimate_time(const pyck_machine& machine, const Choice& choice, int64_t lds_bytes,
                     double conflicts);

}  // namespace pyck::cuda
