// A block writes a tile's destination runs, gathering each item from shared memory.
#pragma once

#include "ck/platform/arithmetic.hpp"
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
/// at least one vector long; its aligned middle is stored as words, and its ends item by item.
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

  CK_HOST_DEVICE void Run(const char* lds_tile, char* dst_tile) const {
    const index_t first = table_.GetPlaceInRun() * kWidth;
    uint32_t positions[Ragged ? 2 * kWidth - 1 : kWidth];
    static_for<0, sizeof positions / sizeof(uint32_t), 1>{}([&](auto i) {
      positions[i] = positions_[Ragged ? math::min(first + i, run_items_ - 1) : first + i];
    });

    table_.ForEachOwn([&](RunTable::Start start) {
      const char* items = lds_tile + start.Lds();
      char* run = dst_tile + start.Global();
      Vector vector;
      if constexpr (Ragged) {
        const index_t head = HeadOf(run);
        if (first + head + kWidth > run_items_) return;
        // Lane i takes item i, or item i + kWidth if i is in the head; rotating sorts them.
        static_for<0, kWidth - 1, 1>{}([&](auto i) {
          vector[i] = Fetch(items + (i < head ? positions[i + kWidth] : positions[i]));
        });
        vector[kWidth - 1] = Fetch(items + positions[kWidth - 1]);
        platform::store(run + (first + head) * kItemBytes,
                        platform::rotate_right(bit_cast<uint32_t>(vector), 8 * kItemBytes * head));
      } else {
        static_for<0, kWidth, 1>{}([&](auto i) { vector[i] = Fetch(items + positions[i]); });
        platform::store(run + first * kItemBytes, vector);
      }
    });
    if constexpr (Ragged) WriteEnds(lds_tile, dst_tile);
  }

 private:
  static constexpr index_t kWidth = DstScalarPerVector;
  static constexpr index_t kItemBytes = sizeof(DstData);
  using Vector = RawVector<DstData, kWidth>;

  /// The number of items before the first aligned vector.
  CK_HOST_DEVICE static index_t HeadOf(const char* run) {
    return (0u - static_cast<uint32_t>(reinterpret_cast<uintptr_t>(run))) % 4 / kItemBytes;
  }

  CK_HOST_DEVICE DstData Fetch(const char* item) const {
    DstData y;
    op_(y, platform::load<SrcData>(item));
    return y;
  }

  // Each run has one thread for each item that its head or its tail could hold.
  CK_HOST_DEVICE void WriteEnds(const char* lds_tile, char* dst_tile) const {
    constexpr index_t kThreads = 2 * (kWidth - 1);
    const index_t runs_per_pass = get_block_size() / kThreads;
    const index_t first_run = get_thread_local_1d_id() / kThreads;
    const index_t slot = get_thread_local_1d_id() % kThreads;
    if (first_run >= runs_per_pass) return;

    const bool in_head = slot < kWidth - 1;
    const index_t item = in_head ? slot : run_items_ - kThreads + slot;
    const uint32_t position = positions_[item];
    table_.ForEach(first_run, runs_per_pass, [&](RunTable::Start start) {
      char* run = dst_tile + start.Global();
      const index_t head = HeadOf(run);
      const index_t tail = static_cast<uint32_t>(run_items_ - head) % kWidth;
      if (in_head ? item < head : item >= run_items_ - tail) {
        platform::store(run + item * kItemBytes, Fetch(lds_tile + start.Lds() + position));
      }
    });
  }

  RunTable table_;
  uint16_t* positions_;
  index_t run_items_;
  ElementwiseOperation op_;
};

}  // namespace ck
