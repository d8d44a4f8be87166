// Functors with NumPy's results, beside CK's own in element_wise. Each is stateless, is called as
// `Name{}(y, a, ...)`, and neither traps nor has undefined behaviour on any bits.
#pragma once

#include "ck/engine/operations/arithmetic.hpp"
#include "ck/engine/operations/casts.hpp"
#include "ck/engine/operations/indices.hpp"
#include "ck/engine/operations/logic.hpp"
#include "ck/utility/elementary/functions.hpp"
