// Encodings, which say which thread holds each element of a tile, and in which register.
#pragma once

#include "ck_tile/core/container/sequence.hpp"
#include "ck_tile/core/container/tuple.hpp"
#include "ck_tile/core/tensor/encoding_value.hpp"

namespace ck_tile {

/// Each dimension X of the tile is split into factors H, most significant first. R holds further
/// factors, along which threads hold copies. A factor is named (major, minor): major 0 is R, and
/// major i + 1 the H of dimension i. Each thread coordinate P owns a list of factors, and each
/// register coordinate Y one.
template <typename RsLengths_, typename HsLengthss_, typename Ps2RHssMajor_, typename Ps2RHssMinor_,
          typename Ys2RHsMajor_, typename Ys2RHsMinor_>
struct tile_distribution_encoding {
  using RsLengths = remove_cvref_t<RsLengths_>;
  using HsLengthss = remove_cvref_t<HsLengthss_>;
  using Ps2RHssMajor = remove_cvref_t<Ps2RHssMajor_>;
  using Ps2RHssMinor = remove_cvref_t<Ps2RHssMinor_>;
  using Ys2RHsMajor = remove_cvref_t<Ys2RHsMajor_>;
  using Ys2RHsMinor = remove_cvref_t<Ys2RHsMinor_>;

  static_assert(Ps2RHssMajor::size() == Ps2RHssMinor::size(),
                "give one sequence of majors and one of minors for each P");

  static constexpr index_t NDimX = HsLengthss::size();
  static constexpr index_t NDimP = Ps2RHssMajor::size();
  static constexpr index_t NDimY = Ys2RHsMajor::size();
  static constexpr index_t NDimR = RsLengths::size();

  static constexpr RsLengths rs_lengths_{};
  static constexpr HsLengthss hs_lengthss_{};
  static constexpr Ps2RHssMajor ps_to_rhss_major_{};
  static constexpr Ps2RHssMinor ps_to_rhss_minor_{};
  static constexpr Ys2RHsMajor ys_to_rhs_major_{};
  static constexpr Ys2RHsMinor ys_to_rhs_minor_{};
};

namespace detail {

/// Reads the six lists of an encoding into a value.
template <typename E, typename Hs = typename E::HsLengthss,
          typename PsMajor = typename E::Ps2RHssMajor, typename PsMinor = typename E::Ps2RHssMinor>
struct EncodingReader;

template <typename E, typename... Hs, typename... PsMajor, typename... PsMinor>
struct EncodingReader<E, tuple<Hs...>, tuple<PsMajor...>, tuple<PsMinor...>> {
  /// No list of the value is longer.
  static constexpr index_t kCapacity = ck::math::max(
      E::NDimX + 1, E::NDimP, E::NDimR, (E::NDimY + ... + PsMajor::size()), Hs::size()...);

  template <typename Lists>
  CK_HOST_DEVICE static constexpr EncodingValue<Lists> Read() {
    EncodingValue<Lists> e{};
    e.lengths.push_back(Lengths<Lists>(typename E::RsLengths{}));
    (e.lengths.push_back(Lengths<Lists>(Hs{})), ...);
    (e.ps.push_back(Factors<Lists>(PsMajor{}, PsMinor{})), ...);
    e.ys = Factors<Lists>(typename E::Ys2RHsMajor{}, typename E::Ys2RHsMinor{});
    return e;
  }

 private:
  template <typename Lists, index_t... Values>
  CK_HOST_DEVICE static constexpr auto Lengths(sequence<Values...>) {
    return list_of<typename EncodingValue<Lists>::Lengths>(Values...);
  }

  template <typename Lists, index_t... Majors, index_t... Minors>
  CK_HOST_DEVICE static constexpr auto Factors(sequence<Majors...>, sequence<Minors...>) {
    static_assert(sizeof...(Majors) == sizeof...(Minors), "give one minor for each major");
    return list_of<typename EncodingValue<Lists>::Factors>(Factor{Majors, Minors}...);
  }
};

/// Lists that can hold the factors of all these encodings together, and those of any quad. Their
/// capacity is rounded up so that most encodings share one instance of the functions on values.
template <typename... Es>
using lists_for_t =
    BoundedLists<ck::math::integer_least_multiple((3 + ... + EncodingReader<Es>::kCapacity), 16)>;

template <typename E, typename Lists = lists_for_t<E>>
CK_HOST_DEVICE constexpr EncodingValue<Lists> value_of() {
  return EncodingReader<E>::template Read<Lists>();
}

/// The way back: the encoding whose value is `Source::kValue`.
template <typename Source>
class EncodingWriter {
  enum Part { kLengths, kMajors, kMinors };

  static constexpr index_t kNDimP = count(Source::kValue.ps);

  /// List k of the lengths, or of the P's followed by the list of Y's.
  template <Part P, index_t K, index_t... Is>
  CK_HOST_DEVICE static constexpr auto Entries(ck::Sequence<Is...>) {
    if constexpr (P == kLengths) {
      return sequence<Source::kValue.lengths[K][Is]...>{};
    } else if constexpr (P == kMajors) {
      return sequence<Source::kValue.OwnedBy(K)[Is].major...>{};
    } else {
      return sequence<Source::kValue.OwnedBy(K)[Is].minor...>{};
    }
  }

  template <Part P, index_t K>
  struct Row {
    static constexpr index_t kSize =
        P == kLengths ? Source::kValue.CountOf(K) : count(Source::kValue.OwnedBy(K));
    using type = decltype(Entries<P, K>(ck::detail::iota_t<kSize>{}));
  };

  template <index_t... Xs, index_t... Ps>
  __host__ __device__ static auto Write(ck::Sequence<Xs...>, ck::Sequence<Ps...>)
      -> tile_distribution_encoding<
          typename Row<kLengths, 0>::type, tuple<typename Row<kLengths, Xs + 1>::type...>,
          tuple<typename Row<kMajors, Ps>::type...>, tuple<typename Row<kMinors, Ps>::type...>,
          typename Row<kMajors, kNDimP>::type, typename Row<kMinors, kNDimP>::type>;

  static constexpr index_t kNDimX = Source::kValue.NDimX();

 public:
  using type = decltype(Write(ck::detail::iota_t<kNDimX>{}, ck::detail::iota_t<kNDimP>{}));
};

template <typename Source>
using encoding_t = typename EncodingWriter<Source>::type;

template <typename Outer, typename Inner>
struct Embedded {
  using Lists = lists_for_t<Outer, Inner>;
  static constexpr EncodingValue<Lists> kValue =
      embed(value_of<Outer, Lists>(), value_of<Inner, Lists>());
};

/// Nests two encodings: R, each H, the P's and the Y's are `Outer`'s followed by `Inner`'s.
template <typename Outer, typename Inner>
CK_HOST_DEVICE constexpr auto make_embed_tile_distribution_encoding(Outer, Inner) {
  static_assert(Outer::NDimX == Inner::NDimX,
                "only encodings with equal numbers of X dimensions can be nested");
  return encoding_t<Embedded<Outer, Inner>>{};
}

}  // namespace detail

}  // namespace ck_tile
