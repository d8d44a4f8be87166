// load_tile and store_tile: moves between a window and the registers that a distribution names.
// Neither synchronises threads.
#pragma once

#include "ck/platform/memory.hpp"
#include "ck/platform/registers.hpp"
#include "ck_tile/core/tensor/static_distributed_tensor.hpp"
#include "ck_tile/core/tensor/tile_window.hpp"

namespace ck_tile {

namespace detail {

/// X at P = 0 for the Y of this register. The map is a sum, so any thread's X is this plus its own
/// at y = 0.
template <typename Distribution>
CK_HOST_DEVICE constexpr auto index_of_register(index_t offset) {
  using Encoding = typename Distribution::DstrEncode;
  typename PsYsToXs<Encoding>::PsYs ps_ys;
  ck::static_for<0, Encoding::NDimY, 1>{}([&](auto k) {
    constexpr Term kDigit = WellFormed<Encoding>::kValue.RegisterDigit(decltype(k)::value);
    ps_ys[kDigit.owner] = Term(kDigit).DigitOf(offset);
  });
  return PsYsToXs<Encoding>::X(ps_ys);
}

/// The most elements that both the view and the distribution let one access move.
template <typename View, typename Distribution>
CK_HOST_DEVICE constexpr index_t access_width() {
  constexpr index_t kRun = WellFormed<typename Distribution::DstrEncode>::kValue.RunLength();
  constexpr index_t kItemBytes = sizeof(typename View::DataType);
  if (16 % kItemBytes != 0) return 1;
  return ck::math::gcd(kRun, View::TensorDesc::kVectorLength, 16 / kItemBytes);
}

/// The calling thread's share of a window. If `Transposed`, element (i, j) of the tile is element
/// (j, i) of the window.
///
/// It moves as whole vectors if each is aligned and lies on one side of the padding, and otherwise
/// one element at a time. Only the loops over vectors are unrolled. There each register's index is
/// a constant, which the compiler adds to one address.
template <typename View, typename Distribution, bool Transposed>
class ThreadShare {
  using T = typename View::DataType;
  using Tile = static_distributed_tensor<T, Distribution>;
  using Index = multi_index<Distribution::NDimX>;

  static constexpr index_t kSize = Tile::get_thread_buffer_size();
  static constexpr index_t kWidth = Transposed ? 1 : access_width<View, Distribution>();
  // Vectors are kept as bits, or a GPU compiler spends a register on each byte.
  using Vector = ck::conditional_t<kWidth == 1, T, ck::platform::bits_t<kWidth * sizeof(T)>>;
  using Vectors = array<Vector, kSize / kWidth>;

 public:
  template <typename Lengths>
  CK_HOST_DEVICE explicit ThreadShare(const Window<View, Lengths>& window)
      : view_(window.get_bottom_tensor_view()),
        first_(window.get_window_origin() + InWindow(Distribution::calculate_index())) {}

  CK_FLATTEN CK_HOST_DEVICE Tile Load() const {
    Vectors vectors;
    if (IsInWholeVectors()) {
      CK_UNROLL(256)
      for (index_t r = 0; r < kSize; r += kWidth) {
        if (Holds(r)) vectors[r / kWidth] = ck::platform::load<Vector>(VectorAt(r));
      }
    } else if constexpr (kWidth > 1) {
      alignas(Vector) T scalars[kSize];
      CK_UNROLL(1)
      for (index_t r = 0; r < kSize; ++r) scalars[r] = Holds(r) ? *AddressOf(r) : T{};
      CK_UNROLL(256)
      for (index_t r = 0; r < kSize; r += kWidth) {
        vectors[r / kWidth] = ck::platform::load<Vector>(scalars + r);
      }
    }
    Tile tile;
    CopyByWords(&tile.get_thread_buffer(), &vectors);
    return tile;
  }

  CK_FLATTEN CK_HOST_DEVICE void Store(const Tile& tile) const {
    Vectors vectors;
    CopyByWords(&vectors, &tile.get_thread_buffer());
    if (IsInWholeVectors()) {
      CK_UNROLL(256)
      for (index_t r = 0; r < kSize; r += kWidth) {
        if (Holds(r)) ck::platform::store(VectorAt(r), vectors[r / kWidth]);
      }
    } else if constexpr (kWidth > 1) {
      alignas(Vector) T scalars[kSize];
      CK_UNROLL(256)
      for (index_t r = 0; r < kSize; r += kWidth) {
        ck::platform::store(scalars + r, vectors[r / kWidth]);
      }
      CK_UNROLL(1)
      for (index_t r = 0; r < kSize; ++r) {
        if (Holds(r)) *AddressOf(r) = scalars[r];
      }
    }
  }

 private:
  /// Left to itself, a GPU compiler takes each vector apart as soon as it is loaded, and so waits
  /// for one load before it starts the next.
  CK_HOST_DEVICE static void CopyByWords(void* to, const void* from) {
    if constexpr (kWidth > 1 && sizeof(Vector) >= 4) {
      constexpr index_t kWords = sizeof(Vectors) / 4;
      ck::uint32_t words[kWords];
      ck::platform::copy_bytes(words, from, sizeof words);
      CK_UNROLL(256)
      for (index_t i = 0; i < kWords; ++i) words[i] = ck::platform::computed_once(words[i]);
      ck::platform::copy_bytes(to, words, sizeof words);
    } else {
      ck::platform::copy_bytes(to, from, sizeof(Vectors));
    }
  }

  CK_HOST_DEVICE static Index InWindow(const Index& x) {
    if constexpr (Transposed) {
      return {x[1], x[0]};
    } else {
      return x;
    }
  }

  CK_HOST_DEVICE static Index StepTo(index_t r) {
    return InWindow(index_of_register<Distribution>(r));
  }

  CK_HOST_DEVICE bool Holds(index_t r) const { return view_.holds(first_ + StepTo(r)); }

  CK_HOST_DEVICE auto* AddressOf(index_t r) const {
    if constexpr (View::TensorDesc::kIsStrided) {
      return view_.data + view_.descriptor.calculate_offset(first_) +
             view_.descriptor.calculate_offset(StepTo(r));
    } else {
      return view_.data + view_.descriptor.calculate_offset(first_ + StepTo(r));
    }
  }

  /// Where it can see how a global address was made, nvcc may split a vector's store into words.
  CK_HOST_DEVICE auto* VectorAt(index_t r) const {
    if constexpr (kWidth > 1 && View::kAddressSpace == address_space_enum::global) {
      return ck::platform::in_global_memory(ck::platform::computed_once(AddressOf(r)));
    } else {
      return AddressOf(r);
    }
  }

  CK_HOST_DEVICE bool IsInWholeVectors() const {
    bool whole = true;
    if constexpr (kWidth > 1) {
      CK_UNROLL(256)
      for (index_t r = 0; r < kSize; r += kWidth) {
        whole &= ck::platform::can_access<Vector>(AddressOf(r));
        whole &= Holds(r) == Holds(r + kWidth - 1);
      }
    }
    return whole;
  }

  View view_;
  Index first_;
};

}  // namespace detail

/// Ensures: register y holds view[origin + X(P, y)].
template <typename View, typename Lengths, typename Distribution, index_t NumCoord>
CK_HOST_DEVICE auto load_tile(
    const tile_window_with_static_distribution<View, Lengths, Distribution, NumCoord>& window) {
  return detail::ThreadShare<View, Distribution, false>(window).Load();
}

template <typename View, typename Lengths>
CK_HOST_DEVICE void load_tile(const tile_window_with_static_lengths<View, Lengths>&) {
  static_assert(sizeof(View) == 0, "load_tile needs a window that was made with a distribution");
}

/// The reverse of load_tile, by the tile's own distribution. Threads that hold copies all write.
template <typename View, typename Lengths, typename T, typename Distribution>
CK_HOST_DEVICE void store_tile(const detail::Window<View, Lengths>& window,
                               const static_distributed_tensor<T, Distribution>& tile) {
  static_assert(ck::is_same_v<remove_cvref_t<T>, typename View::DataType>,
                "store_tile needs a tile and a window of the same element type");
  static_assert(ck::is_same_v<typename View::DataType*, decltype(View::data)>,
                "store_tile cannot write through a view of const elements");
  static_assert(remove_cvref_t<Distribution>::NDimX == View::get_num_of_dimension(),
                "store_tile needs a tile and a window with as many dimensions");
  detail::ThreadShare<View, Distribution, false>(window).Store(tile);
}

template <typename View, typename Lengths, typename WindowDistribution, index_t NumCoord,
          typename T, typename Distribution>
CK_HOST_DEVICE void store_tile(
    const tile_window_with_static_distribution<View, Lengths, WindowDistribution, NumCoord>& window,
    const static_distributed_tensor<T, Distribution>& tile) {
  static_assert(ck::is_same_v<remove_cvref_t<WindowDistribution>, remove_cvref_t<Distribution>>,
                "store_tile needs a window with the tile's distribution, or with none");
  store_tile(static_cast<const detail::Window<View, Lengths>&>(window), tile);
}

}  // namespace ck_tile
