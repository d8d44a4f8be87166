// A block writes a tile's destination runs, gathering each item from shared memory.
#pragma once

#include "ck/platform/registers.hpp"
#include "ck/tensor_operation/gpu/block/run_table.hpp"
#include "ck/utility/vector_type.hpp"

namespace ck {

/// Maps an item's place in a destination run to its offset, in bytes, from that run's start in
/// shared memory.
using RunPositions = StridedDigits<1, 12, index_t, index_t>;

/// Each thread stores the same vector of every run that it works on, so it keeps that vector's
/// positions in registers. A run has one thread for each whole vector.
///
/// Runs are whole, aligned vectors unless Ragged. A ragged run may start and end anywhere, but is
/// at least two vectors long; its aligned middle is stored as words, and its ends item by item.
template <typename SrcData, typename DstData, typename ElementwiseOperation,
          index_t DstScalarPerVector, bool Ragged>
class ThreadGroupRunTransfer_Gather {
 public:
  static_assert(!Ragged || DstScalarPerVector * sizeof(DstData) == 4,
                "ragged runs are stored as 32-bit words");

  /// Every thread of the block constructs it, and they pass a barrier before any runs it.
  CK_HOST_DEVICE ThreadGroupRunTransfer_Gather(const TileRuns& runs, const RunPositions& positions,
                                               char* lds_tables, const ElementwiseOperation& op)
      : table_(runs, lds_tables),
        positions_(reinterpret_cast<uint16_t*>(lds_tables + RunTable::GetLdsBytes(runs))),
        run_items_(positions.GetSize()),
        op_(op) {
    CK_UNROLL(1)
    for (index_t item = get_thread_local_1d_id(); item < run_items_; item += get_block_size()) {
      positions_[item] = positions(item)[Number<0>{}];
    }
  }

  /// The tile starts at offset `skew` of `lds`.
  CK_HOST_DEVICE void Run(const char* lds, index_t skew, char* dst_tile) const {
    const index_t first = table_.GetPlaceInRun() * kWidth;
    uint32_t positions[kWidth];
    char* dst = nullptr;
    auto aim_at = [&](index_t item) {
      static_for<0, kWidth, 1>{}(
          [&](auto i) { positions[i] = platform::computed_once(skew + positions_[item + i]); });
      dst = platform::computed_once(dst_tile + item * kItemBytes);
    };
    auto move = [&](RunTable::Start start) {
      RawVector<DstData, kWidth> vector;
      static_for<0, kWidth, 1>{}(
          [&](auto i) { vector[i] = Fetch(lds + (positions[i] + start.Lds())); });
      platform::store(platform::in_global_memory(dst + start.Global()), vector);
    };

    if constexpr (Ragged) {
      // A thread's runs are mostly aligned alike, so it seldom has to aim again.
      uint32_t aimed_for = 4;
      table_.ForEachOwn([&](RunTable::Start start) {
        if (start.low % 4 != aimed_for) {
          aimed_for = start.low % 4;
          // A word that would pass the end of the run repeats the one before it.
          const index_t item = first + HeadAt(LowBits(dst_tile) + start.low);
          aim_at(item + kWidth <= run_items_ ? item : item - kWidth);
        }
        move(start);
      });
      WriteEnds(lds, skew, dst_tile);
    } else {
      aim_at(first);
      table_.ForEachOwn(move);
    }
  }

 private:
  static constexpr index_t kWidth = DstScalarPerVector;
  static constexpr index_t kItemBytes = sizeof(DstData);

  CK_HOST_DEVICE static uint32_t LowBits(const char* address) {
    return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(address));
  }

  /// The number of items before the first aligned word of a run that starts at `address`.
  CK_HOST_DEVICE static index_t HeadAt(uint32_t address) { return (0u - address) % 4 / kItemBytes; }

  CK_HOST_DEVICE DstData Fetch(const char* item) const {
    DstData y;
    op_(y, platform::load<SrcData>(item));
    return y;
  }

  // Each run has one thread for each item that its head or its tail could hold.
  CK_HOST_DEVICE void WriteEnds(const char* lds, index_t skew, char* dst_tile) const {
    constexpr uint32_t kThreads = 2 * (kWidth - 1);
    const index_t runs_per_pass = static_cast<uint32_t>(get_block_size()) / kThreads;
    const index_t first_run = static_cast<uint32_t>(get_thread_local_1d_id()) / kThreads;
    const index_t slot = get_thread_local_1d_id() - first_run * kThreads;
    if (first_run >= runs_per_pass) return;

    // An item is left over if the aligned word that holds it reaches outside the run: if its place
    // in that word is above `limit` at the head, or at most `limit` at the tail.
    const bool in_head = slot < kWidth - 1;
    const index_t item = in_head ? slot : run_items_ - kThreads + slot;
    const uint32_t limit = (in_head ? slot : slot - (kWidth - 1)) * kItemBytes;
    const uint32_t position = platform::computed_once(skew + positions_[item]);
    char* const dst = platform::computed_once(dst_tile + item * kItemBytes);
    table_.ForEach(first_run, runs_per_pass, [&](RunTable::Start start) {
      char* const to = platform::in_global_memory(dst + start.Global());
      if ((LowBits(to) % 4 > limit) == in_head) {
        platform::store(to, Fetch(lds + (position + start.Lds())));
      }
    });
  }

  RunTable table_;
  uint16_t* positions_;
  index_t run_items_;
  ElementwiseOperation op_;
};

}  // namespace ck
