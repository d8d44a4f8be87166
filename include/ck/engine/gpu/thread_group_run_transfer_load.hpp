// A block copies a tile's source runs into shared memory, whatever their alignment.
#pragma once

#include "ck/engine/gpu/run_table.hpp"

namespace ck {

/// A source is loaded in aligned chunks of this size.
inline constexpr index_t kChunkBytes = 16;

/// A tile's source. Sizes count bytes.
struct LoadedRuns {
  CK_HOST_DEVICE constexpr index_t GetLdsBytes() const {
    return RunTable::GetLdsBytes(starts.GetSize());
  }

  RunStarts starts;
  index_t bytes = 0;
  RunSharing sharing;
  long_index_t tile_span = 0;  ///< from a tile's lowest byte to just past its highest
  long_index_t tensor_span = 0;
};

/// Copies the aligned chunks that cover each run. No byte outside the tensor is read.
/// Requires: a run's two offsets are congruent modulo kChunkBytes, the chunks that cover different
/// runs do not meet in shared memory, the swizzle keeps chunks whole, and a tile spans fewer than
/// 2^32 chunks.
class ThreadGroupRunTransfer_Load {
 public:
  /// The tile's lowest byte is at offset `origin` of `tensor`. Every thread of the block constructs
  /// it, and they pass a barrier before any starts it.
  CK_HOST_DEVICE ThreadGroupRunTransfer_Load(const LoadedRuns& runs, const char* tensor,
                                             long_index_t origin, char* lds_table)
      : runs_(runs),
        table_(lds_table, runs.starts.GetSize()),
        tensor_(tensor),
        skew_(reinterpret_cast<uintptr_t>(tensor + origin) % kChunkBytes),
        first_chunk_(origin - skew_) {
    table_.Fill([&](index_t run) {
      const auto start = runs.starts(run);
      return RunTable::Start{
          static_cast<uint32_t>(static_cast<uint64_t>(start[Number<0>{}] + skew_) / kChunkBytes),
          static_cast<uint32_t>(start[Number<1>{}]) + skew_};
    });
  }

  /// The offset in shared memory, before the swizzle, of the tile's lowest byte.
  CK_HOST_DEVICE index_t GetSkew() const { return skew_; }

  CK_HOST_DEVICE void Start(char* lds, LdsSwizzle swizzle) const {
    const long_index_t size = runs_.tensor_span;
    if (first_chunk_ >= 0 && first_chunk_ + runs_.tile_span + 2 * kChunkBytes <= size) {
      ForEachChunk(lds, swizzle,
                   [](char* to, const char* from) { platform::start_copy_to_shared(to, from); });
      return;
    }
    ForEachChunk(lds, swizzle, [&](char* to, const char* from) {
      const long_index_t offset = from - tensor_;
      if (0 <= offset && offset + kChunkBytes <= size) {
        platform::start_copy_to_shared(to, from);
      } else {
        CK_UNROLL(1)
        for (index_t i = 0; i < kChunkBytes; ++i) {
          if (0 <= offset + i && offset + i < size) to[i] = from[i];
        }
      }
    });
  }

  /// After this and a barrier, the block may use the tile.
  CK_HOST_DEVICE static void Finish() { platform::finish_copies_to_shared(); }

 private:
  template <typename Copy>
  CK_HOST_DEVICE void ForEachChunk(char* lds, LdsSwizzle swizzle, Copy copy) const {
    swizzle = {platform::computed_once(swizzle.shift), platform::computed_once(swizzle.mask)};
    CK_UNROLL(1)
    for (index_t chunk = runs_.sharing.GetPlaceInRun() * kChunkBytes;
         chunk < runs_.bytes + kChunkBytes - 1;
         chunk += runs_.sharing.threads_per_run.value * kChunkBytes) {
      const char* const from = platform::computed_once(tensor_ + (first_chunk_ + chunk));
      const index_t past_end = chunk - runs_.bytes;
      table_.ForEachOwn(runs_.sharing, [&](RunTable::Start start) {
        const index_t overhang = start.lds % kChunkBytes;
        if (past_end >= overhang) return;
        copy(lds + swizzle(start.lds - overhang + chunk),
             from + uint64_t{start.global} * kChunkBytes);
      });
    }
  }

  const LoadedRuns& runs_;
  RunTable table_;
  const char* tensor_;
  uint32_t skew_;
  long_index_t first_chunk_;
};

}  // namespace ck
