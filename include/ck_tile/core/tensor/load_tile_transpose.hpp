// The transposing load, the encodings that it accepts, and those that it gives back.
#pragma once

#include "ck_tile/core/arch/amd_transpose_load_encoding.hpp"
#include "ck_tile/core/tensor/tile_transfer.hpp"

namespace ck_tile {

/// The bytes that one lane receives from one quad.
CK_HOST_DEVICE constexpr index_t DS_READ_TR_SIZE() { return 8; }

namespace detail {

template <index_t Run, index_t Lanes, bool Output>
struct QuadSource {
  static constexpr auto kValue = quad<lists_for_t<>>(Run, Lanes, Output);
};

template <index_t Run, index_t Lanes>
struct Quad {
  static_assert(is_lane_group_size(Lanes), "a lane group has 16, 32 or 64 lanes");

  using InputEncoding = encoding_t<QuadSource<Run, Lanes, false>>;
  using OutputEncoding = encoding_t<QuadSource<Run, Lanes, true>>;
};

template <typename E, typename From, typename To>
struct Transposed {
  using Lists = lists_for_t<E, From, To>;
  static constexpr EncodingValue<Lists> kValue =
      transposed(value_of<E, Lists>(), value_of<From, Lists>(), value_of<To, Lists>());
};

struct Identity {
  template <typename T>
  CK_HOST_DEVICE constexpr T operator()(T x) const {
    return x;
  }
};

}  // namespace detail

template <typename DataType>
struct DefaultTranspose {
 private:
  static constexpr index_t kRun = detail::quad_run_length(sizeof(DataType));

 public:
  template <index_t LaneGroupSize>
  using Quad16 = detail::Quad<detail::quad_run_length(2), LaneGroupSize>;
  template <index_t LaneGroupSize>
  using Quad8 = detail::Quad<detail::quad_run_length(1), LaneGroupSize>;

  template <index_t LaneGroupSize>
  using QuadInputEncoding = typename detail::Quad<kRun, LaneGroupSize>::InputEncoding;
  template <index_t LaneGroupSize>
  using QuadOutputEncoding = typename detail::Quad<kRun, LaneGroupSize>::OutputEncoding;

  static constexpr sequence<1, 0> transpose_dims{};
  static constexpr detail::Identity group_func{};

  /// Whether encoding E ends with the input quad of this size, or with the output quad if reversed.
  template <typename E, bool ReverseDirection, index_t LaneGroupSize>
  struct ValidationTraitsImpl {
    using QuadEncoding = ck::conditional_t<ReverseDirection, QuadOutputEncoding<LaneGroupSize>,
                                           QuadInputEncoding<LaneGroupSize>>;

   private:
    using Lists = detail::lists_for_t<remove_cvref_t<E>>;
    static constexpr detail::QuadMatch kMatch = detail::match_quad(
        detail::value_of<remove_cvref_t<E>, Lists>(), detail::value_of<QuadEncoding, Lists>());

   public:
    static constexpr bool dims_valid = kMatch.dims_valid;
    static constexpr bool suffix_valid_dim0 = kMatch.suffix_valid_dim0;
    static constexpr bool suffix_valid_dim1 = kMatch.suffix_valid_dim1;
    static constexpr bool ps_mapping_valid = kMatch.ps_mapping_valid;
    static constexpr bool ys_mapping_valid = kMatch.ys_mapping_valid;
    static constexpr bool value = kMatch.IsValid();
  };

  /// Whether it does so at any size; `LaneGroupSize` is that size, or 0.
  template <typename E, bool ReverseDirection = false>
  struct ValidationTraits {
    static constexpr index_t LaneGroupSize =
        detail::find_lane_group_size(detail::value_of<remove_cvref_t<E>>(), kRun, ReverseDirection);
    static constexpr bool value = LaneGroupSize != 0;
  };
};

template <typename Distribution, typename DataType, typename Policy>
struct TransposeTileDistrChecker {
  static constexpr bool distr_encoding_valid =
      Policy::template ValidationTraits<typename remove_cvref_t<Distribution>::DstrEncode>::value;
};

template <typename E, typename DataType, typename Policy = DefaultTranspose<DataType>,
          bool ReverseDirection = false>
struct TransposeTileDistributionTraits {
 private:
  using Validation =
      typename Policy::template ValidationTraits<remove_cvref_t<E>, ReverseDirection>;
  static_assert(Validation::value,
                "this encoding does not end with a quad, so it cannot be transposed in this "
                "direction; the flags of ValidationTraitsImpl say which rule it fails");

 public:
  static constexpr index_t LaneGroupSize = Validation::LaneGroupSize;

 private:
  using Input = typename Policy::template QuadInputEncoding<LaneGroupSize>;
  using Output = typename Policy::template QuadOutputEncoding<LaneGroupSize>;

 public:
  using TransposedDstrEncode = detail::encoding_t<
      detail::Transposed<remove_cvref_t<E>, ck::conditional_t<ReverseDirection, Output, Input>,
                         ck::conditional_t<ReverseDirection, Input, Output>>>;
};

/// What comes out of a load with E.
template <typename E, typename DataType, typename Policy = DefaultTranspose<DataType>>
using OutputTileDistributionTraits = TransposeTileDistributionTraits<E, DataType, Policy, false>;

/// What to load with, so that E comes out.
template <typename E, typename DataType, typename Policy = DefaultTranspose<DataType>>
using InputTileDistributionTraits = TransposeTileDistributionTraits<E, DataType, Policy, true>;

/// Reads an m x n window as an n x m tile, whose encoding is the window's transposed one, with the
/// map X'. The caller synchronises beforehand. Each thread reads its own elements one at a time, so
/// any view will do, and padding reads as zero.
/// Ensures: register y holds view[origin[0] + X'(P, y)[1], origin[1] + X'(P, y)[0]].
template <typename View, typename Lengths, typename Distribution, index_t NumCoord,
          typename Policy = DefaultTranspose<typename View::DataType>,
          typename = ck::enable_if_t<TransposeTileDistrChecker<
              Distribution, typename View::DataType, Policy>::distr_encoding_valid>>
CK_HOST_DEVICE auto load_tile_transpose(
    const tile_window_with_static_distribution<View, Lengths, Distribution, NumCoord>& window) {
  using T = typename View::DataType;
  static_assert(sizeof(T) == 1 || sizeof(T) == 2, "only 1- and 2-byte elements can be transposed");
  using Traits = OutputTileDistributionTraits<typename Distribution::DstrEncode, T, Policy>;
  using Output = tile_distribution<typename Traits::TransposedDstrEncode>;
  return detail::ThreadShare<View, Output, true>(window).Load();
}

}  // namespace ck_tile
