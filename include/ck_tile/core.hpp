// The vocabulary of ck_tile: distributions, views, windows, and the loads and stores between them.
#pragma once

#include "ck_tile/core/container/sequence_algorithms.hpp"
#include "ck_tile/core/numeric/type_convert.hpp"
#include "ck_tile/core/tensor/load_tile_transpose.hpp"
#include "ck_tile/core/utility/functional.hpp"

#if !defined(CK_CUDA_COMPILER)
#include "ck_tile/core/tensor/load_wave_tile_transpose.hpp"
#endif
