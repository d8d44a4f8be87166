// Transposes a tile whose rows may start anywhere, with aligned accesses on both sides.
//
// Reading: each row's 16-byte chunks are copied whole into shared memory, where the row keeps its
// misalignment. Writing: a column's share is moved up the matrix until it starts an aligned stretch
// of the output, so the tile also reads some rows above its own.
#pragma once

#include "ck_tile/ops/batched_transpose/transposed_matrix.hpp"

namespace ck_tile::detail {

template <typename Problem>
class UnalignedTile {
  using T = typename Problem::DataType;
  using Bits = ck::platform::bits_t<sizeof(T)>;

  static constexpr index_t kItem = sizeof(T), kThreads = Problem::kBlockSize;
  static constexpr index_t kHeight = Problem::kTileHeight, kWidth = Problem::kTileWidth;

  /// The elements in an aligned stretch: a 32-byte sector, unless that is much of the tile.
  static constexpr index_t kAligned =
      ck::math::gcd(kHeight, (kHeight * kItem >= 128 ? 32 : 4) / kItem);
  static constexpr index_t kPerWord = ck::math::gcd(kAligned, 4 / kItem);
  static constexpr index_t kWords = kHeight / kPerWord;
  /// The threads that write one column.
  static constexpr index_t kMostLanes = kItem == 1 ? 8 : 16;
  static constexpr index_t kLanes = ck::math::gcd(kWords, kThreads, kMostLanes);

  static constexpr index_t kChunk = 16;
  static constexpr index_t kRows = kAligned + kHeight;
  static constexpr index_t kChunks = (kWidth * kItem + 2 * kChunk - kItem - 1) / kChunk;

 public:
  static constexpr index_t kLdsBytes = (kRows * (kChunks + 1) + kRows / kPerWord + 1) * kChunk;
  static_assert(kLdsBytes <= 48 * 1024, "the block's tile is too large for shared memory");

  /// The block moves the tile that starts at this row and column of the input.
  CK_HOST_DEVICE static void Move(const TransposedMatrix<T>& matrix, long_index_t row,
                                  long_index_t column, char* lds) {
    const UnalignedTile tile(matrix, row, column, lds);
    tile.Read(matrix, row, column);
    ck::platform::finish_copies_to_shared();
    block_sync_lds();
    if (row == 0 || row + kHeight >= matrix.height) {
      tile.template Write<true>(matrix, row, column);
    } else {
      tile.template Write<false>(matrix, row, column);
    }
  }

 private:
  CK_HOST_DEVICE static ck::uint32_t LowBits(const void* address) {
    return static_cast<ck::uint32_t>(reinterpret_cast<ck::uintptr_t>(address));
  }

  // The tile's own rows count from kAligned, after those above it.
  CK_HOST_DEVICE UnalignedTile(const TransposedMatrix<T>& matrix, long_index_t row,
                               long_index_t column, char* lds)
      : columns_(static_cast<index_t>(ck::math::min(matrix.width - column, kWidth))),
        first_row_(row == 0 ? kAligned : 0),
        end_row_(kAligned + static_cast<index_t>(ck::math::min(matrix.height - row, kHeight))),
        pitch_(kChunks * kChunk + static_cast<index_t>(matrix.width * kItem % kChunk)),
        // Lanes read kPerWord rows apart. An even number of chunks would put them in few banks.
        skew_(kPerWord * pitch_ % (2 * kChunk) == 0 ? kChunk : 0),
        lds_(lds + (LowBits(matrix.input) +
                    static_cast<ck::uint32_t>(((row - kAligned) * matrix.width + column) * kItem)) %
                       kChunk) {}

  CK_HOST_DEVICE char* RowInLds(ck::uint32_t i) const {
    return lds_ + (i * pitch_ + i / kPerWord * skew_);
  }

  CK_HOST_DEVICE void Read(const TransposedMatrix<T>& matrix, long_index_t row,
                           long_index_t column) const {
    const char* const input = reinterpret_cast<const char*>(matrix.input);
    const long_index_t row_bytes = matrix.width * kItem, end = matrix.height * row_bytes;
    const long_index_t corner = (row - kAligned) * row_bytes + column * kItem;
    const bool is_output_aligned = (LowBits(matrix.output) / kItem | matrix.height) % kAligned == 0;
    const index_t first = is_output_aligned ? kAligned : first_row_;
    for (ck::uint32_t n = first * kChunks + get_thread_id(); n < ck::uint32_t(end_row_ * kChunks);
         n += kThreads) {
      const ck::uint32_t i = n / kChunks;
      const long_index_t start = corner + i * row_bytes;
      const index_t place =
          n % kChunks * kChunk - (LowBits(input) + static_cast<ck::uint32_t>(start)) % kChunk;
      if (place >= columns_ * kItem) continue;
      const long_index_t from = start + place;
      char* const to = RowInLds(i) + place;
      if (from >= 0 && from + kChunk <= end) {
        ck::platform::start_copy_to_shared(to, input + from);
        continue;
      }
      CK_UNROLL(1)
      for (index_t k = 0; k < kChunk; k += kItem) {  // The chunk reaches outside the matrix.
        if (from + k < 0 || from + k >= end) continue;
        ck::platform::store(to + k, ck::platform::load<Bits>(input + (from + k)));
      }
    }
  }

  /// The first and last tile of a column end in parts of words, and the last takes all that is
  /// left.
  template <bool IsAtEnd>
  CK_HOST_DEVICE void Write(const TransposedMatrix<T>& matrix, long_index_t row,
                            long_index_t column) const {
    using Word = ck::platform::bits_t<kPerWord * kItem>;
    constexpr index_t kStep = kLanes * kPerWord;
    constexpr index_t kSteps = ((IsAtEnd ? kRows : kHeight) + kStep - 1) / kStep;
    const index_t lane = ck::uint32_t(get_thread_id()) % kLanes,
                  lds_step = kStep * pitch_ + kLanes * skew_;
    const bool is_last = row + kHeight >= matrix.height;

    CK_UNROLL(2)
    for (index_t j = ck::uint32_t(get_thread_id()) / kLanes; j < columns_; j += kThreads / kLanes) {
      T* const own = matrix.output + ((column + j) * matrix.height + row);
      const index_t moved_up = LowBits(own) / kItem % kAligned;
      const index_t first = kAligned - moved_up + lane * kPerWord;
      const index_t end = is_last ? end_row_ : kRows - moved_up;
      const char* items[kPerWord];
      CK_UNROLL(4)
      for (index_t k = 0; k < kPerWord; ++k) items[k] = RowInLds(first + k) + j * kItem;

      CK_UNROLL(16)
      for (index_t step = 0; step < kSteps; ++step) {
        const index_t i = first + step * kStep;
        const auto item = [&](index_t k) {
          return ck::platform::load<Bits>(items[k] + step * lds_step);
        };
        if (!IsAtEnd || (i >= first_row_ && i + kPerWord <= end)) {
          ck::uint32_t word = 0;
          CK_UNROLL(4)
          for (index_t k = 0; k < kPerWord; ++k) word |= ck::uint32_t{item(k)} << 8 * kItem * k;
          ck::platform::store(own + (i - kAligned), static_cast<Word>(word));
        } else if (i < end) {
          CK_UNROLL(4)
          for (index_t k = 0; k < kPerWord; ++k) {
            if (i + k >= first_row_ && i + k < end)
              ck::platform::store(own + (i + k - kAligned), item(k));
          }
        }
      }
    }
  }

  index_t columns_, first_row_, end_row_, pitch_, skew_;
  char* lds_;
};

}  // namespace ck_tile::detail
