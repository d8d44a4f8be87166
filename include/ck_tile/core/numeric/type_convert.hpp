// Conversions between scalar types. They are ck's own, so that a call never finds two.
#pragma once

#include "ck_tile/core/config.hpp"

namespace ck_tile {

using ck::bit_cast;
using ck::type_convert;

}  // namespace ck_tile
