// Execution-space keywords, and the scalar types.
//
// Nothing in ck_tile derives from a class of ck. The two have functions of the same names, and
// argument-dependent lookup would find both.
#pragma once

#include "ck/utility/type_convert.hpp"

#define CK_TILE_HOST inline __host__
#define CK_TILE_DEVICE inline __device__
#define CK_TILE_HOST_DEVICE inline __host__ __device__

namespace ck_tile {

using ck::index_t;
using ck::int8_t;
using ck::long_index_t;
using ck::remove_cvref_t;

using fp32_t = float;
using half_t = ck::half_t;
using fp16_t = half_t;
using bf16_t = ck::bhalf_t;

/// The bits of an 8-bit float. They can be moved, compared and converted, and have no arithmetic.
enum struct fp8_t : ck::uint8_t {};
enum struct bf8_t : ck::uint8_t {};

}  // namespace ck_tile

// They have the formats of the AMD GPUs that CK was written for.
namespace ck::detail {
template <>
struct ReadAs<ck_tile::fp8_t> : Identity<f8_e4m3fnuz_t> {};
template <>
struct ReadAs<ck_tile::bf8_t> : Identity<f8_e5m2fnuz_t> {};
}  // namespace ck::detail
