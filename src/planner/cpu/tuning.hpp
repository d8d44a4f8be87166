// The CPU's tuning. It changes speed, and never results.
#pragma once

#include <bit>
#include <cstdint>

#include "backends/backend.h"
#include "ck/engine/cpu/block_program.hpp"
#include "planner/weights.hpp"

namespace pyck::cpu {

/// A schedule's time for a byte is the sum of these weights, each times its term. Fitted on an AMD
/// EPYC, over permutes of every rank and item size.
// clang-format off
#define PYCK_CPU_WEIGHTS(X) \
  X(tile_overlap, 1.15)         /* the times that tiles move each byte, on average */ \
  X(source_run, 3.0)            /* a tile's source runs, for each byte */ \
  X(destination_run, 62.0)      /* its destination runs, for each byte */ \
  X(tile, 128.0)                /* tiles, for each byte */ \
  X(tile_size, 6.25e-06)        /* a tile's bytes: large ones leave the first-level cache */ \
  X(band_overlap, 1.7)          /* the repeats that strips, panels and bands add */ \
  X(short_panel_run, 6.0)       /* 1 / sqrt(bytes of a panel's source run) */ \
  X(panel_size, 1.818182e-06)   /* a panel's bytes */ \
  X(destination_break, 150.0)   /* breaks in the destination, each of which leaves two part lines */
// clang-format on
PYCK_DEFINE_WEIGHTS(PYCK_CPU_WEIGHTS)

/// A thread must have this much to move to pay for waking it.
inline constexpr std::int64_t kBytesPerThread = 256 << 10;

/// Output that would push too much else out of the last-level cache is streamed past it.
inline bool is_worth_streaming(std::int64_t bytes, const pyck_machine& machine) {
  return bytes > machine.shared_cache_bytes / 4;
}

// Permutes.
inline constexpr std::int64_t kSingleTileBytes = 16 << 10;  // a job up to this size is one tile
inline constexpr std::int64_t kMinTileBytes = 2 << 10;
inline constexpr std::int64_t kMaxTileBytes = 48 << 10;
inline constexpr std::int64_t kPanelBytes = 96 << 10;    // at most; two stay in the core's cache
inline constexpr std::int64_t kPanelRunBytes = 1 << 10;  // memory serves shorter runs more slowly
inline constexpr std::int64_t kBandRunBytes = 8 << 10;
inline constexpr std::int64_t kWriterSlots = 1024;  // the destination runs that a band keeps open
inline constexpr std::int64_t kPrefetchDistanceBytes = 8 << 10;
inline constexpr std::size_t kShortlist = 8;      // of tiles, which bounds the time to plan
inline constexpr double kLowScheduleCost = 0.15;  // few schedules cost less, and those by little
inline constexpr int kSlowShuffleSources = 9;     // from here on, transposing in halves is faster

// Expressions. A tile's slots share the core's cache, and a block's share its first level.
inline constexpr std::int64_t kMinProgramTileBytes = 64 << 10;
inline constexpr std::int64_t kMaxProgramTileBytes = 128 << 10;
inline constexpr std::int64_t kMinTileItems = 512;
inline constexpr std::int64_t kBlocksBytes = 16 << 10;  // of all the values together
inline constexpr std::int64_t kMaxBlockBytes = 4 << 10;
inline constexpr std::int64_t kPrefetchingBlockBytes = 2 << 10;  // longer ones prefetch in bursts
inline constexpr std::int64_t kMinRowItems =
    128;  // a shorter row is quicker to copy than to step on
inline constexpr std::int64_t kMinRunItems =
    12;  // of computed offsets, to be taken a run at a time
inline constexpr std::int64_t kMinRowBytes = 512;
/// Whether a chain can cross rows of so many items, with an operand that has one float for each.
inline bool can_spread_over(std::uint64_t items) {
  return std::has_single_bit(items) && ck::kLeastSpread <= items && items <= 512;
}
/// Shorter runs of a large output are staged and streamed. Longer ones of new memory are in the
/// cache already, because the system has just cleared them.
inline constexpr std::int64_t kLongRunBytes = 8 << 10;
inline constexpr std::int64_t kLongNewRunBytes = 256;
inline constexpr std::int64_t kLeadBytes = 256 << 10;  // lines read this far ahead are still cached
inline constexpr std::int64_t kMaxTilesPerPiece = 4;

// Reductions. A tile holds whole rows, and enough of them for long runs of memory.
inline constexpr std::int64_t kChunkItems = 16 << 10;  // of the pieces of a long row
inline constexpr std::int64_t kChunkTileBytes = 256 << 10;
/// A row that is needed again may have a larger tile, and shorter runs, before it is read twice.
inline constexpr std::int64_t kRereadTileBytes = 512 << 10;
inline constexpr std::int64_t kRereadRunBytes = 512;
inline constexpr std::int64_t kOtherRunBytes = 128;  // of all but the largest load
inline constexpr std::int64_t kFoldedBlockBytes = 8 << 10;
inline constexpr std::int64_t kMaxTransposedRow = 12;     // items
inline constexpr std::int64_t kMinStagedItems = 4 << 10;  // of a pass that reduces nothing
inline constexpr std::int64_t kMaxRecomputedCost = 4;     // a dearer value is kept for later stages

// The gradient of a gather.
inline constexpr std::int64_t kScatterTasks = 64;
inline constexpr std::int64_t kScatterColumnsPerTask = 16;  // that repay one more read of an index
inline constexpr std::int64_t kScatterItemsOfShare = 32 << 10;

}  // namespace pyck::cpu
