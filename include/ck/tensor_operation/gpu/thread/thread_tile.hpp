// A slice held in one thread's registers, as the vectors in which it is read or written.
#pragma once

#include "ck/tensor_operation/gpu/thread/slice_window.hpp"
#include "ck/utility/transpose_vectors.hpp"

namespace ck::detail {

/// Indices are Sequences.
template <typename T, typename Accesses>
class ThreadTile {
 public:
  using Vector = raw_vector_t<T, Accesses::kWidth>;

  /// The vector that holds the scalar at `Index`.
  template <typename Index>
  CK_HOST_DEVICE constexpr Vector& VectorAt(Index) {
    return vectors_[Position<Index>()];
  }
  template <typename Index>
  CK_HOST_DEVICE constexpr const Vector& VectorAt(Index) const {
    return vectors_[Position<Index>()];
  }

  template <typename Index>
  CK_HOST_DEVICE constexpr T& operator()(Index index) {
    return lane_of(VectorAt(index), Lane<Index>());
  }
  template <typename Index>
  CK_HOST_DEVICE constexpr const T& operator[](Index index) const {
    return lane_of(VectorAt(index), Lane<Index>());
  }

  /// The same scalars, cut into the vectors of `To`.
  template <typename To>
  CK_HOST_DEVICE ThreadTile<T, To> Recut() const {
    constexpr index_t kPerWord = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
    constexpr bool kSameDim = To::kVectorDim == Accesses::kVectorDim;
    ThreadTile<T, To> result;
    if constexpr (To::kWidth == Accesses::kWidth && (kSameDim || To::kWidth == 1)) {
      static_for<0, To::kCount, 1>{}([&](auto n) {
        constexpr auto index = To::Curve::GetStaticIndex(decltype(n){});
        result.VectorAt(index) = VectorAt(index);
      });
    } else if constexpr (kPerWord > 1 && !kSameDim && IsWords(Accesses::kWidth) &&
                         IsWords(To::kWidth)) {
      TransposeWords<To, kPerWord>(result);
    } else {
      To::ForEachScalar([&](auto index) { result(index) = (*this)[index]; });
    }
    return result;
  }

 private:
  template <typename Index>
  CK_HOST_DEVICE static constexpr index_t Position() {
    using Cut = typename Accesses::ScalarsPerAccess;
    return Number<row_major_number<decltype(typename Accesses::Lengths{} / Cut{}),
                                   decltype(Index{} / Cut{})>()>{};
  }

  template <typename Index>
  CK_HOST_DEVICE static constexpr index_t Lane() {
    return Number<Index::At(Accesses::kVectorDim) % Accesses::kWidth>{};
  }

  CK_HOST_DEVICE static constexpr bool IsWords(index_t width) {
    return width * sizeof(T) >= 4 && (width & (width - 1)) == 0;
  }

  // Scalars narrower than a register change places in squares of one word a side.
  template <typename To, index_t Side>
  CK_HOST_DEVICE void TransposeWords(ThreadTile<T, To>& result) const {
    using FromWords = platform::Words<Accesses::kWidth / Side>;
    using ToWords = platform::Words<To::kWidth / Side>;
    using Along = typename Accesses::LaneStep;
    using Across = typename To::LaneStep;
    using Block = decltype(typename Accesses::ScalarsPerAccess{} * typename To::ScalarsPerAccess{});

    static_ford<decltype(typename Accesses::Lengths{} / Block{})>{}([&](auto block) {
      using Corner = decltype(block * Block{});
      FromWords rows[To::kWidth];
      ToWords columns[Accesses::kWidth];
      static_for<0, To::kWidth, 1>{}(
          [&](auto r) { rows[r] = bit_cast<FromWords>(VectorAt(Corner{} + Across{} * r)); });
      CK_UNROLL(256)
      for (index_t n = 0; n < To::kWidth * Accesses::kWidth / (Side * Side); ++n) {
        const index_t r = n % (To::kWidth / Side), c = n / (To::kWidth / Side);
        uint32_t square[Side];
        static_for<0, Side, 1>{}([&](auto k) { square[k] = rows[r * Side + k].word[c]; });
        transpose_words(square);
        static_for<0, Side, 1>{}([&](auto k) { columns[c * Side + k].word[r] = square[k]; });
      }
      static_for<0, Accesses::kWidth, 1>{}([&](auto c) {
        result.VectorAt(Corner{} + Along{} * c) = bit_cast<raw_vector_t<T, To::kWidth>>(columns[c]);
      });
    });
  }

  Vector vectors_[Accesses::kCount]{};
};

}  // namespace ck::detail
