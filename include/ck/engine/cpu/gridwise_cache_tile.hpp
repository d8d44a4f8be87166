// Moves a tensor on the CPU, one cache-sized tile at a time. A thread stands where a GPU has a
// block, and its cache where a GPU has shared memory.
#pragma once

#include "ck/engine/cpu/streaming_writer.hpp"
#include "ck/engine/cpu/threadwise_tile_transfer.hpp"

namespace ck {

/// `TileTransfer` is one of the ThreadwiseTileTransfer classes.
template <typename TileTransfer>
struct GridwiseCacheTile {
  /// What one thread needs, aligned to a cache line.
  static long_index_t GetScratchBytes(const CacheTileProblem& problem) {
    return StagingBytes(problem.dst_runs) + StreamingWriter::GetScratchBytes(Slots(problem));
  }

  /// One thread's part. It moves the tiles from `begin` up to `end` for as long as
  /// `next_tiles(begin, end)` sets them and returns true; consecutive ranges run fastest.
  /// `p_src` and `p_dst` are the lowest addresses of the tensors.
  template <typename NextTiles>
  static void Run(const CacheTileProblem& problem, const char* p_src, char* p_dst, char* scratch,
                  NextTiles next_tiles) {
    char* const staged = scratch + kLine;
    StreamingWriter writer(Slots(problem), scratch + StagingBytes(problem.dst_runs));
    Prefetcher ahead;

    for (index_t begin = 0, end = 0; next_tiles(begin, end);) {
      for (index_t tile = begin; tile < end; ++tile) {
        const auto origin = problem.tiles(tile);
        const char* const src = p_src + origin[Number<0>{}];
        char* const dst = p_dst + origin[Number<1>{}];
        if (problem.panel_lines.size > 0 && tile % problem.tiles_per_panel == 0) {
          ahead = LookAhead(problem, p_src, tile);
        }
        if (problem.dst_runs.starts.size > 0) {
          ahead = TileTransfer::Run(problem.moves, src, staged, ahead);
          const index_t strip = tile / problem.tiles_per_strip % problem.strips_per_band;
          ahead = writer.Write(strip * problem.dst_runs.starts.size, problem.dst_runs, staged, dst,
                               ahead);
        } else {
          ahead = TileTransfer::Run(problem.moves, src, dst, ahead);
        }
      }
    }
    if (problem.dst_runs.starts.size > 0) writer.Finish();
  }

 private:
  static constexpr index_t kLine = platform::kCacheLineBytes;

  static index_t Slots(const CacheTileProblem& problem) {
    return problem.strips_per_band * problem.dst_runs.starts.size;
  }

  // With the spare line at each end that the writer reads.
  static index_t StagingBytes(const StagedRuns& runs) {
    if (runs.starts.size == 0) return 0;
    return math::integer_least_multiple(runs.starts.size * runs.pitch, kLine) + 2 * kLine;
  }

  static Prefetcher LookAhead(const CacheTileProblem& problem, const char* p_src, index_t tile) {
    const index_t distance = problem.panels_ahead * problem.tiles_per_panel;
    if (problem.tiles.GetSize() - tile <= distance) return {};
    return {p_src + problem.tiles(tile + distance)[Number<0>{}], problem.panel_lines};
  }
};

}  // namespace ck
