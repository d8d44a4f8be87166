// The code of each link.
#pragma once

#include "ck/engine/cpu/chain_link.hpp"

namespace pyck::cpu {

/// For a row of `links`.
ck::ChainLink::Function find_link_function(int row);

}  // namespace pyck::cpu
