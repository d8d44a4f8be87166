// A block copies a tile's source runs into shared memory, whatever their alignment.
#pragma once

#include "ck/tensor_operation/gpu/block/run_table.hpp"

namespace ck {

/// Copies the aligned chunks that cover each run.
/// Requires: a run's two offsets are congruent modulo ChunkBytes, and the chunks that cover
/// different runs do not meet in shared memory.
template <index_t ChunkBytes>
class ThreadGroupRunTransfer_Load {
 public:
  CK_HOST_DEVICE ThreadGroupRunTransfer_Load(const TileRuns& runs, char* lds_table)
      : table_(runs, lds_table), run_bytes_(runs.bytes), stride_(runs.threads_per_run.value) {}

  /// Starts to load the tile that spans `span` bytes from offset `origin` of a tensor of `size`
  /// bytes, and returns the offset in `lds` at which it will start. No byte outside the tensor is
  /// read.
  CK_HOST_DEVICE index_t Start(const char* tensor, long_index_t size, long_index_t origin,
                               long_index_t span, char* lds) const {
    const char* tile = tensor + origin;
    if (origin >= Misalignment(tile) && origin + span + Gap(tile + span) <= size) {
      ForEachChunk(tile, lds, [](char* to, const char* from) {
        platform::start_copy_to_shared<ChunkBytes>(to, from);
      });
    } else {
      ForEachChunk(tile, lds, [&](char* to, const char* from) {
        const long_index_t offset = from - tensor;
        if (0 <= offset && offset + ChunkBytes <= size) {
          platform::start_copy_to_shared<ChunkBytes>(to, from);
        } else {
          CK_UNROLL(1)
          for (index_t i = 0; i < ChunkBytes; ++i) {
            if (0 <= offset + i && offset + i < size) to[i] = from[i];
          }
        }
      });
    }
    return Misalignment(tile);
  }

  /// After this and a barrier, the block may use the tile.
  CK_HOST_DEVICE static void Finish() { platform::finish_copies_to_shared(); }

 private:
  CK_HOST_DEVICE static index_t Misalignment(const char* p) {
    return reinterpret_cast<uintptr_t>(p) % ChunkBytes;
  }
  CK_HOST_DEVICE static index_t Gap(const char* p) {
    return (ChunkBytes - Misalignment(p)) % ChunkBytes;
  }

  template <typename Copy>
  CK_HOST_DEVICE void ForEachChunk(const char* tile, char* lds, Copy copy) const {
    const index_t skew = Misalignment(tile);
    CK_UNROLL(1)
    for (index_t chunk = table_.GetPlaceInRun() * ChunkBytes; chunk < run_bytes_ + ChunkBytes - 1;
         chunk += stride_ * ChunkBytes) {
      // Rounding down the addresses of this byte of a run gives those of its chunk.
      const char* const from = platform::computed_once(tile + chunk);
      const uint32_t to = platform::computed_once(skew + chunk);
      const index_t past_end = chunk - run_bytes_;
      table_.ForEachOwn([&](RunTable::Start start) {
        const uint32_t byte = to + start.Lds();
        if (past_end >= static_cast<index_t>(byte % ChunkBytes)) return;
        copy(lds + (byte & ~(ChunkBytes - 1)),
             reinterpret_cast<const char*>(reinterpret_cast<uintptr_t>(from + start.Global()) &
                                           ~uintptr_t{ChunkBytes - 1}));
      });
    }
  }

  RunTable table_;
  index_t run_bytes_;
  index_t stride_;
};

}  // namespace ck
