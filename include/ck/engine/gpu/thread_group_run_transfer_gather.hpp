// A block writes a tile's destination runs, gathering each item from shared memory.
#pragma once

#include "ck/engine/gpu/run_table.hpp"
#include "ck/utility/vector_type.hpp"

namespace ck {

/// Memory is written in these. A store that covers part of one costs as much as two whole ones.
inline constexpr index_t kSectorBytes = 32;

/// The items that a thread gathers for one store: a word, or one item if that is wider.
CK_HOST_DEVICE constexpr index_t items_per_gather(index_t item_bytes) {
  return item_bytes < 4 ? 4 / item_bytes : 1;
}

/// A tile's destination. A run is a number of rows of items, and may start and end anywhere. Its
/// whole sectors are stored in pieces, the last pulled back over its neighbour, and its two ends
/// item by item.
struct GatheredRuns {
  CK_HOST_DEVICE static constexpr index_t GetPositionBytes(index_t items) {
    return (items + 3) / 4 * 4 * sizeof(uint16_t);
  }

  /// For that many copies of the positions of that many items, and starts of pieces and ends.
  CK_HOST_DEVICE static constexpr index_t GetLdsBytes(index_t copies, index_t items,
                                                      index_t table_starts) {
    return copies * GetPositionBytes(items) + RunTable::GetLdsBytes(table_starts);
  }

  CK_HOST_DEVICE constexpr index_t GetPositionBytes() const {
    return GetPositionBytes(tabled_items);
  }

  CK_HOST_DEVICE constexpr index_t GetLdsBytes() const {
    return GetLdsBytes(position_copies, tabled_items, count.value * (last_pieces + has_ends));
  }

  RunStarts starts;
  Divisor<index_t> count;  ///< of runs
  index_t bytes = 0;
  /// Maps an item's place in a run to its offset, in bytes, from that run's start in shared memory.
  StridedDigits<1, 12, index_t, index_t, DigitSteps::Single> positions;
  Divisor<index_t> row_items;
  index_t row_stride = 0;  ///< in shared memory

  index_t piece_bytes = 0;  ///< whole sectors, and no more than every run holds
  index_t pieces = 0;       ///< of a run that the next tile carries on
  index_t last_pieces = 0;  ///< of any other
  RunSharing sharing;       ///< of pieces, with one thread for each store
  bool has_ends = false;

  /// No piece reaches beyond this many items from the start of its first row.
  index_t tabled_items = 0;
  /// Copy c of the table starts at item c, so that one load fetches the positions of any store.
  /// One is enough if all pieces start at whole stores from their rows' starts.
  index_t position_copies = 1;
  bool pieces_start_rows = false;
};

/// Requires: a tile spans fewer than 2^32 sectors, and the tables of positions take at most 16 KB.
template <typename SrcData, typename DstData, typename ElementwiseOperation>
class ThreadGroupRunTransfer_Gather {
 public:
  /// Tiles that overlap by a sector along their runs leave no part sector between them, so only the
  /// first need store the heads of its runs, and only the last their tails.
  struct Tile {
    char* dst;
    index_t skew;  ///< its offset in shared memory
    bool is_first, is_last;
  };

  /// Every thread of the block constructs it, and they pass a barrier before any runs it.
  CK_HOST_DEVICE ThreadGroupRunTransfer_Gather(const GatheredRuns& runs, const Tile& tile,
                                               char* lds_tables, const ElementwiseOperation& op)
      : runs_(runs),
        tile_(tile),
        misalignment_(reinterpret_cast<uintptr_t>(tile.dst) % kSectorBytes),
        positions_(lds_tables),
        pieces_(lds_tables + runs.position_copies * runs.GetPositionBytes(),
                runs.count.value * (tile.is_last ? runs.last_pieces : runs.pieces)),
        ends_(lds_tables + runs.GetLdsBytes() - RunTable::GetLdsBytes(runs.count.value),
              runs.count.value),
        op_(op) {
    FillPositions();
    pieces_.Fill([&](index_t piece) { return StartOfPiece(piece); });
    if (StoresEnds()) {
      ends_.Fill([&](index_t run) {
        const auto start = runs.starts(run);
        const uint64_t global = start[Number<0>{}] + misalignment_;
        return Pack(global, start[Number<1>{}], global % kSectorBytes);
      });
    }
  }

  CK_HOST_DEVICE void Run(const char* lds, LdsSwizzle swizzle) const {
    const index_t place = runs_.sharing.GetPlaceInRun();
    const char* const positions = positions_ + place * sizeof(Positions);
    char* const dst = platform::computed_once(tile_.dst + (place * kStoreBytes - misalignment_));
    auto store = [&](RunTable::Start start, Positions at) {
      platform::store(platform::in_global_memory(dst + uint64_t{start.global} * kSectorBytes),
                      Gather(lds, swizzle, OffsetIn(start), at));
    };
    if (runs_.pieces_start_rows) {
      const auto at = platform::load<Positions>(positions);
      pieces_.ForEachOwn(runs_.sharing, [&](RunTable::Start start) { store(start, at); });
    } else {
      pieces_.ForEachOwn(runs_.sharing, [&](RunTable::Start start) {
        store(start, platform::load<Positions>(positions + NoteIn(start)));
      });
    }
    if (!StoresEnds()) return;
    if (tile_.is_first) StoreEnds<true>(lds, swizzle);
    if (tile_.is_last) StoreEnds<false>(lds, swizzle);
  }

 private:
  static constexpr index_t kItemBytes = sizeof(DstData);
  static constexpr index_t kWidth = items_per_gather(kItemBytes);
  static constexpr index_t kStoreBytes = kWidth * kItemBytes;
  using Positions = platform::bits_t<kWidth * sizeof(uint16_t)>;

  // A table entry holds a sector's number, a signed offset in shared memory, and a note below that.
  static constexpr index_t kNoteBits = 14;

  CK_HOST_DEVICE RunTable::Start Pack(uint64_t global, long_index_t lds, uint32_t note) const {
    return {static_cast<uint32_t>(global / kSectorBytes),
            static_cast<uint32_t>(lds + tile_.skew) << kNoteBits | note};
  }
  CK_HOST_DEVICE static uint32_t OffsetIn(RunTable::Start start) {
    return static_cast<int32_t>(start.lds) >> kNoteBits;
  }
  CK_HOST_DEVICE static uint32_t NoteIn(RunTable::Start start) {
    return start.lds % (1 << kNoteBits);
  }

  CK_HOST_DEVICE bool StoresEnds() const {
    return runs_.has_ends && (tile_.is_first || tile_.is_last);
  }

  CK_HOST_DEVICE void FillPositions() const {
    const index_t copy_items = runs_.GetPositionBytes() / sizeof(uint16_t);
    auto* const table = reinterpret_cast<uint16_t*>(positions_);
    // The first threads have the pieces to see to.
    CK_UNROLL(1)
    for (index_t item = get_block_size() - 1 - get_thread_local_1d_id(); item < runs_.tabled_items;
         item += get_block_size()) {
      const auto position = static_cast<uint16_t>(runs_.positions(item)[Number<0>{}]);
      static_for<0, kWidth, 1>{}([&](auto c) {
        if (c < runs_.position_copies && c <= item) table[c * copy_items + item - c] = position;
      });
    }
  }

  /// Its note is the offset of its first item's position in the tables.
  CK_HOST_DEVICE RunTable::Start StartOfPiece(index_t piece) const {
    const index_t number = runs_.count.Divide(piece);
    const auto start = runs_.starts(piece - number * runs_.count.value);
    const uint64_t global = start[Number<0>{}] + misalignment_;
    const auto low = static_cast<uint32_t>(global);
    const uint32_t head = (0u - low) % kSectorBytes, tail = (low + runs_.bytes) % kSectorBytes;
    const uint32_t first =
        math::min(head + number * runs_.piece_bytes, runs_.bytes - tail - runs_.piece_bytes);

    const index_t item = first / kItemBytes, row = runs_.row_items.Divide(item);
    const uint32_t in_row = item - row * runs_.row_items.value, copy = in_row % kWidth;
    return Pack(global + first, start[Number<1>{}] + row * runs_.row_stride,
                copy * runs_.GetPositionBytes() + (in_row - copy) * sizeof(uint16_t));
  }

  CK_HOST_DEVICE DstData Fetch(const char* item) const {
    DstData y;
    op_(y, platform::load<SrcData>(item));
    return y;
  }

  CK_HOST_DEVICE RawVector<DstData, kWidth> Gather(const char* lds, LdsSwizzle swizzle,
                                                   uint32_t offset, Positions at) const {
    RawVector<DstData, kWidth> vector;
    if constexpr (kWidth == 1) {
      vector[0] = Fetch(lds + swizzle(offset + at));
    } else {
      const auto pairs = bit_cast<platform::Words<kWidth / 2>>(at);
      static_for<0, kWidth / 2, 1>{}([&](auto i) {
        const uint32_t pair = swizzle.ForPairs()(offset * 0x10001 + pairs.word[i]);
        vector[2 * i] = Fetch(lds + (pair & 0xffff));
        vector[2 * i + 1] = Fetch(lds + (pair >> 16));
      });
    }
    return vector;
  }

  /// Each run has one thread for each item of a sector.
  template <bool Heads>
  CK_HOST_DEVICE void StoreEnds(const char* lds, LdsSwizzle swizzle) const {
    constexpr uint32_t kSlots = kSectorBytes / kItemBytes;
    const uint32_t slot = static_cast<uint32_t>(get_thread_local_1d_id()) % kSlots;
    const index_t item = Heads ? slot : static_cast<uint32_t>(runs_.bytes) / kItemBytes - 1 - slot;
    const uint32_t position = runs_.positions(item)[Number<0>{}];
    char* const dst = platform::computed_once(tile_.dst + (item * kItemBytes - misalignment_));
    ends_.ForEachOwn(RunSharing::Among(get_block_size(), kSlots), [&](RunTable::Start start) {
      const uint32_t first = NoteIn(start);
      if (slot * kItemBytes >= (Heads ? 0u - first : first + runs_.bytes) % kSectorBytes) return;
      platform::store(
          platform::in_global_memory(dst + (uint64_t{start.global} * kSectorBytes + first)),
          Fetch(lds + swizzle(OffsetIn(start) + position)));
    });
  }

  const GatheredRuns& runs_;
  Tile tile_;
  index_t misalignment_;
  char* positions_;
  RunTable pieces_;
  RunTable ends_;
  ElementwiseOperation op_;
};

}  // namespace ck
