// A well-formed encoding, with its map from a thread's P and a register's Y to the tile's X.
#pragma once

#if !defined(__CUDACC_RTC__)
#include <assert.h>
#endif

#include "ck_tile/core/arch/arch.hpp"
#include "ck_tile/core/container/array.hpp"
#include "ck_tile/core/tensor/tensor_descriptor.hpp"
#include "ck_tile/core/tensor/tile_distribution_encoding.hpp"

namespace ck_tile {

namespace detail {

template <typename E>
struct WellFormed {
  static constexpr auto kValue = value_of<E>();
  static constexpr Flaw::Kind kFlaw = kValue.FindFlaw().kind;

  static_assert(kFlaw != Flaw::kNotPositive, "each factor of an encoding must be at least 1");
  static_assert(kFlaw != Flaw::kNoSuchFactor, "a P or a Y names a factor that the encoding lacks");
  static_assert(kFlaw != Flaw::kYOwnsR, "a Y cannot own a factor of R");
  static_assert(kFlaw != Flaw::kOwnedTwice, "a factor of the encoding has two owners");
  static_assert(kFlaw != Flaw::kUnowned, "a factor of the encoding is owned by no P and no Y");
  static_assert(kFlaw != Flaw::kTooLarge, "the product of an encoding's factors must fit index_t");

  static constexpr auto kTerms = kValue.Terms();
};

/// The map from the P's followed by the Y's to X. Each term is a constant, so the map compiles to a
/// few shifts and masks, and to nothing where its argument is known.
template <typename E>
struct PsYsToXs {
  using PsYs = array<index_t, E::NDimP + E::NDimY>;

  CK_HOST_DEVICE static constexpr multi_index<E::NDimX> X(const PsYs& ps_ys) {
    multi_index<E::NDimX> x;
    ForEachTerm([&](Term term) { term.AddTo(x, ps_ys); });
    return x;
  }

  template <typename F>
  CK_HOST_DEVICE static constexpr void ForEachTerm(F f) {
    constexpr index_t kCount = WellFormed<E>::kTerms.size();
    ck::static_for<0, kCount, 1>{}([&](auto i) {
      constexpr Term kTerm = WellFormed<E>::kTerms[decltype(i)::value];
      f(kTerm);
    });
  }
};

template <index_t NDimBottom>
struct AdaptorCoordinate {
  CK_HOST_DEVICE constexpr multi_index<NDimBottom> get_bottom_index() const { return bottom; }

  multi_index<NDimBottom> bottom;
};

}  // namespace detail

/// `ps_ys` holds the P's followed by the Y's.
template <typename E>
CK_HOST_DEVICE constexpr auto make_tensor_adaptor_coordinate(
    detail::PsYsToXs<E> adaptor, const typename detail::PsYsToXs<E>::PsYs& ps_ys) {
  return detail::AdaptorCoordinate<E::NDimX>{adaptor.X(ps_ys)};
}

template <typename Encoding>
struct tile_distribution {
 private:
  using Checked = detail::WellFormed<Encoding>;
  using Map = detail::PsYsToXs<Encoding>;
  static_assert(Checked::kFlaw == detail::Flaw::kNone,
                "a distribution needs a well-formed encoding");

 public:
  using DstrEncode = Encoding;

  static constexpr index_t NDimX = Encoding::NDimX;
  static constexpr index_t NDimP = Encoding::NDimP;
  static constexpr index_t NDimY = Encoding::NDimY;
  static constexpr index_t NDimR = Encoding::NDimR;

  CK_HOST_DEVICE static constexpr index_t get_num_of_dimension_x() { return NDimX; }
  CK_HOST_DEVICE static constexpr index_t get_num_of_dimension_p() { return NDimP; }
  CK_HOST_DEVICE static constexpr index_t get_num_of_dimension_y() { return NDimY; }
  CK_HOST_DEVICE static constexpr index_t get_num_of_dimension_r() { return NDimR; }

  CK_HOST_DEVICE static constexpr Encoding get_static_tile_distribution_encoding() { return {}; }
  CK_HOST_DEVICE static constexpr Map get_ps_ys_to_xs_adaptor() { return {}; }

  /// The lengths of X, as a tuple of numbers.
  CK_HOST_DEVICE static constexpr auto get_lengths() {
    return LengthsOfX(ck::detail::iota_t<NDimX>{});
  }

  /// Maps Y to a register: its row-major rank.
  CK_HOST_DEVICE static constexpr auto get_ys_to_d_descriptor() {
    return make_naive_tensor_descriptor_packed(LengthsOfY(ck::detail::iota_t<NDimY>{}));
  }

  /// The calling thread's P: (id % W) or (id / W, id % W), where W is the length of the last P.
  CK_HOST_DEVICE static array<index_t, NDimP> get_partition_index() {
    static_assert(NDimP == 1 || NDimP == 2,
                  "in a kernel, an encoding needs one P (lane) or two (wave, lane)");
    constexpr ck::uint32_t kLanes = Checked::kValue.LengthOf(Checked::kValue.ps.back());
    const ck::uint32_t id = get_thread_id();
    if constexpr (NDimP == 1) {
      return {id % kLanes};
    } else {
      [[maybe_unused]] constexpr ck::uint32_t kWaves =
          Checked::kValue.LengthOf(Checked::kValue.ps[0]);
      assert(id / kLanes < kWaves && "the block has more threads than the distribution");
      return {id / kLanes, id % kLanes};
    }
  }

  /// X at y = 0.
  CK_HOST_DEVICE static constexpr multi_index<NDimX> calculate_index(
      const array<index_t, NDimP>& ps) {
    typename Map::PsYs ps_ys;
    for (index_t k = 0; k != NDimP; ++k) ps_ys[k] = ps[k];
    return Map::X(ps_ys);
  }
  CK_HOST_DEVICE static multi_index<NDimX> calculate_index() {
    return calculate_index(get_partition_index());
  }

  CK_HOST_DEVICE static constexpr array<index_t, NDimR> calculate_rs_index_from_ps_index(
      const array<index_t, NDimP>& ps) {
    array<index_t, NDimR> rs;
    Map::ForEachTerm([&](detail::Term term) { term.SetReplica(rs, ps); });
    return rs;
  }

 private:
  template <index_t... Is>
  CK_HOST_DEVICE static constexpr auto LengthsOfX(ck::Sequence<Is...>) {
    return tuple<number<Checked::kValue.LengthOfX(Is)>...>{};
  }
  template <index_t... Is>
  CK_HOST_DEVICE static constexpr auto LengthsOfY(ck::Sequence<Is...>) {
    return tuple<number<Checked::kValue.LengthOf(Checked::kValue.ys[Is])>...>{};
  }
};

/// Fails to compile unless each factor has exactly one owner; a factor of 1 may have none.
template <typename Encoding>
CK_HOST_DEVICE constexpr tile_distribution<Encoding> make_static_tile_distribution(Encoding) {
  return {};
}

}  // namespace ck_tile
