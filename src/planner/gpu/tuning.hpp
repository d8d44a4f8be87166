// The GPU's tuning. It changes speed, and never results.
#pragma once

#include <cstdint>

#include "planner/weights.hpp"

namespace pyck::cuda {

/// The weights of lds/costs.cpp, fitted on an H200 and an H100, over permutes of every rank and
/// item size. The first group gives the memory's time, where a plain copy takes 1. The second gives
/// the time of the multiprocessors, in units in which a copy moves 128 bytes.
// clang-format off
#define PYCK_GPU_WEIGHTS(X) \
  X(tile_overlap, 0.31)         /* bytes that are moved again, where edge tiles overlap */ \
  X(halo, 0.167)                /* bytes that are read again, in halos */ \
  X(unused_piece, 0.207)        /* bytes of pieces that lie past the end of their run */ \
  X(overfetch, 0.038)           /* bytes of a source run's lines that are its neighbours' */ \
  X(banded_short_runs, 0.25)    /* taking tiles in bands, with source runs under 64 bytes */ \
  X(banded, 0.0134)             /* taking tiles in bands, with longer ones */ \
  X(odd_source_run, 2.0)        /* a source run that is no multiple of 256 bytes */ \
  X(misaligned_source_run, 4.6) /* one that starts within a sector */ \
  X(destination_run, 1.8)       /* a destination run */ \
  X(part_sector, 40.0)          /* one that ends within a sector */ \
  X(close_part_sectors, 4000.0) /* more for that, over its bytes: such stores wait on each other */ \
  X(odd_piece, 1.26)            /* a piece that is no multiple of 64 bytes */ \
  X(pages, 0.013)               /* the logarithm of the pages that a tile writes to */ \
  X(tile_size, 1.587302e-06)    /* a tile's bytes */ \
  X(small_block, 0.0144)        /* blocks of 128 threads */ \
                                \
  X(warp, 1.6)                  /* starting a warp */ \
  X(tabled_item, 1.0)           /* an entry of the table of positions, shared among a warp */ \
  X(tabled_piece, 1.33)         /* an entry of the table of pieces, likewise */ \
  X(gather, 0.027)              /* a warp's read of shared memory */ \
  X(gather_conflict, 0.039)     /* more for each bank conflict past two */ \
  X(gather_within_row, 0.0077)  /* more for each item, if pieces start within rows */ \
  X(run_end, 0.75)              /* storing the ends of a run item by item */ \
  X(block_latency, 48.0)        /* a block's wait for its loads, shared among resident blocks */ \
  X(conflict_latency, 0.32)     /* more for each conflicting read */ \
  X(guessed_conflicts, 0.7)     /* the share of the worst conflicts that is expected before layout */
// clang-format on
PYCK_DEFINE_WEIGHTS(PYCK_GPU_WEIGHTS)

// Permutes.
inline constexpr std::int64_t kMinTiledBytes = 4 << 10;  // a smaller job costs less than its launch
inline constexpr std::int64_t kResidentThreads = 1536;   // on one multiprocessor
inline constexpr double kOverfetchWorthBands = 0.08;
inline constexpr std::size_t kShortlist = 6;  // of tiles that are worth cutting into pieces
inline constexpr int kMaxLayouts = 5;         // of those that are worth laying out in banks

// Expressions.
inline constexpr std::int64_t kShortAxis =
    4;                                  // a thread takes the whole of an axis up to this long
inline constexpr int kSharingRows = 4;  // of a box, that share a broadcast operand's vector
inline constexpr std::int64_t kMinSharingRows = 16;  // of the job
inline constexpr int kGatheredRows =
    4;  // of a box: each waits for its index, so they wait together
inline constexpr int kMaxBoxItems = 128;
inline constexpr std::int64_t kMaxBoxBytes = 512;  // in registers
inline constexpr std::int64_t kMaxBoxWork = 1024;  // in simple instructions, all of them unrolled
inline constexpr std::int64_t kMinItemsToCompile = 1 << 20;  // where a fixed instance could serve
inline constexpr std::int64_t kItemsPerPaddingItem = 64;     // with more padding, boxes do not pay

// Expressions in tiles, swept on an H100 over three seeds of the expressions suite.
inline constexpr int kTileThreads = 256;
inline constexpr int kResidentTileBlocks = 2;  // of the largest size, so 64 registers to a thread
inline constexpr int kTileRegisters = 24;  // of those, for loads; with more, the compiler spills
inline constexpr int kMaxUnrolledRows = 16;
inline constexpr int kMaxBandRows = 64;
inline constexpr int kBandBytes = 256;  // that a thread moves, if it stages nothing
inline constexpr int kLdsBytesPerThread = 128;
inline constexpr int kMaxTileLdsBytes = 48 << 10;
inline constexpr int kMaxDirectLines = 8;  // of a warp's load; with more, it is staged
inline constexpr int kMaxLoadsToStageStores = 2;
inline constexpr int kMaxWorkToStageStores = 2;  // instructions for each byte that is moved
inline constexpr int kMaxWorkToStageWords = 5;   // likewise, for items of 4 bytes or more
inline constexpr int kNearBlocks = 128;  // blocks this close still find each other's lines cached
inline constexpr std::size_t kMaxTileWalks = 24;           // each takes registers
inline constexpr std::int64_t kMinItemsToSplit = 1 << 16;  // a split may take a second launch

// Joins of many parts.
inline constexpr std::size_t kMaxBatch = 64;
inline constexpr std::size_t kMinMovesToBatch = 8;  // fewer are not worth compiling for

// Reductions, swept on an H100 and an H200 over four seeds of the reductions suite.
inline constexpr std::int64_t kRowThreads = 128;      // of a block, unless one team needs more
inline constexpr std::int64_t kFoldingThreads = 256;  // of a team that only folds
inline constexpr std::int64_t kMaxRowThreads = 1024;
inline constexpr std::int64_t kResidentRowThreads = 512;  // so 128 registers to a thread
inline constexpr std::int64_t kFewRowRegisters = 24;      // of loads: then 64 in all suffice
// What a thread takes at once.
inline constexpr std::int64_t kMaxRowVectorBytes = 32;
inline constexpr std::int64_t kRowBytesInFlight = 128;
inline constexpr std::int64_t kRowRegisters = 96;
inline constexpr std::int64_t kMaxThreadItems = 64;
inline constexpr std::int64_t kMaxRowWork = 8192;
// The runs of memory that neighbouring lanes cover.
inline constexpr std::int64_t kLeastRunBytes = 64;
inline constexpr std::int64_t kLeastAcrossBytes = 128;
inline constexpr std::int64_t kCrossingBytes = 32;      // of a transposed store
inline constexpr std::int64_t kOddCrossingBytes = 128;  // likewise, where runs split sectors
// A tile of rows, whose stores are staged. Swept on an H100, over three seeds of quantising jobs.
inline constexpr std::int64_t kMaxStagedBytes = 32 << 10;
inline constexpr std::int64_t kStagedVectorBytes = 8;  // half that, if the rows are long
// The pieces of a long row: along it or across rows, and shorter if they must stay in registers.
inline constexpr std::int64_t kRowChunkBytes = 64 << 10;
inline constexpr std::int64_t kRereadChunkBytes = 32 << 10;
inline constexpr std::int64_t kChunkRows = 256;
inline constexpr std::int64_t kRereadChunkRows = 128;
inline constexpr std::int64_t kMaxRereadBytes = 256 << 10;  // that a block finds in the cache again
// A small job, such as one of partial results, takes longer rows rather than another launch.
inline constexpr std::int64_t kSmallJobBytes = 4 << 20;
inline constexpr std::int64_t kSmallJobRows = 8192;

// The gradient of a gather.
inline constexpr std::int64_t kScatterThreads = 128;
inline constexpr std::int64_t kScatterTasks = 1 << 17;

// A tile's cost, in simple instructions.
inline constexpr double kColumnCost = 250;    // finding a column, and starting its transfers
inline constexpr double kWarpLineCost = 4;    // each cache line that a warp's access touches
inline constexpr double kTileLineCost = 384;  // each cache line that the tile touches

}  // namespace pyck::cuda
