// The vocabulary of ck_tile: distributions, views, windows, and the loads and stores between them.
#pragma once

#include "ck_tile/core/tensor/load_tile_transpose.hpp"
#include "ck_tile/core/utility/functional.hpp"
