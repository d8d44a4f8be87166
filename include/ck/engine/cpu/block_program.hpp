// The description of a job for GridwiseBlockProgram. All sizes and offsets count bytes.
#pragma once

#include "ck/engine/cpu/index_runs.hpp"

namespace ck {

/// A chunk is what a chain holds in registers: this many vectors of floats or doubles.
inline constexpr index_t kChunkVectors = 8;
inline constexpr index_t kMaxChunkItems = 128;  ///< on any CPU
inline constexpr index_t kLeastSpread = 8;      ///< see BlockSlot::spread_bits

/// Room in a thread's scratch memory for one value of the program, and for kMaxChunkItems at least.
struct BlockSlot {
  /// A slot that spans less than a tile serves each block, or chunk, in turn.
  enum Span : index_t { Tile, Block, Chunk };

  index_t offset = 0;
  index_t item_bytes = 0;
  Span span = Tile;
  /// If it is not 0, each item stands for 2^this of the tile's, which is kLeastSpread at least.
  index_t spread_bits = 0;
};

/// Connects a slot to a linear function of the index: a tensor's offsets, an index or a bound.
struct BlockPort {
  enum class Kind {
    Load,
    Store,
    Index,  ///< sets the slot to the function
    Guard,  ///< sets the slot to whether the function is in [0, limit)
  };

  Kind kind;
  index_t slot = 0;
  index_t tensor = 0;
  /// If this is not negative, the tensor is a thread's own, and starts there in its local memory.
  long_index_t local = -1;

  /// Over tile t, the function runs from `lowest + tiles(t)` to `reach` more than that.
  StridedDigits<1, TileOrigins::kMaxRank, index_t, long_index_t> tiles;
  long_index_t lowest = 0;
  long_index_t reach = 0;
  /// A Load skips the items whose offsets are not in [0, limit).
  long_index_t limit = 0;

  /// The function, less its lowest value, for each `items_per_offset` items of a tile.
  Table<long_index_t> offsets;
  index_t items_per_offset = 1;

  /// Each row of the tile is contiguous in the tensor, so the steps work on the tensor itself.
  bool in_place = false;
  Table<long_index_t> row_starts;  ///< from the lowest offset; empty if the rows follow each other
  index_t transfer = 0;
  TileMoves moves;
  bool prefetches = false;    ///< the next tile: as it is used, if it is in place
  Table<long_index_t> lines;  ///< of one tile, otherwise

  /// If there are any, a Store streams these from its slot, and has no transfer.
  StagedRuns runs;
  index_t first_run = 0;  ///< among those of all the ports
};

/// One link of a chain: see chain_link.hpp.
struct BlockLink {
  index_t function;
  index_t slot;
};

struct BlockStep {
  enum class Kind {
    Chain,    ///< `function` is what its last link, a store, becomes in order to stream
    Apply,    ///< `function` of the operands
    Gather,   ///< from `tensor` at operand 0, unless that is outside [0, limit)
    Scatter,  ///< operand 0 to `tensor` at operand 1, if there is no operand 2 or it is true
    Fold,     ///< operand 0 by `function`, into the dense local tensor that starts at `base`
  };

  Kind kind;
  index_t result = 0;
  index_t operands[3] = {};
  index_t operand_count = 0;
  index_t function = 0;
  index_t tensor = 0;
  long_index_t limit = 0;
  /// If a Gather or a Scatter has one, it stands for the operand that would hold the offsets.
  Table<IndexTerm> formula = {};
  /// If a Gather's `scale` is not 0, its operand is unsigned, and the offset is `base + it *
  /// scale`.
  long_index_t base = 0, scale = 0;

  index_t first_link = 0;
  index_t link_count = 0;
  index_t chunk_item_bytes = 0;
};

/// A slot that holds one value throughout: the caller's scalar `number`, or `number` itself.
struct BlockConstant {
  index_t slot;
  bool is_scalar;
  long_index_t number;
};

/// The tiles do not overlap, and each is read whole before it is written.
struct BlockProgram {
  index_t tiles = 0;
  index_t tile_items = 0;
  index_t tile_columns = 0;  ///< its length on the fastest axis
  /// Divides a tile, and no block crosses the end of a row. If it is below kMaxChunkItems, then it
  /// is the whole tile, and no chain has a port in place.
  index_t row_items = 0;
  /// A row's last block also takes what would leave a block of less than kMaxChunkItems.
  index_t block_items = 0;
  /// For Folds, a tile is slabs of `fold_length` x `fold_inner` items. A block is whole slabs, or
  /// whole inner rows of one, or part of one such row.
  index_t fold_inner = 1, fold_length = 1;
  bool streams = false;  ///< the only step is a chain, whose last link writes to a port in place
  index_t runs = 0;      ///< of all the ports
  index_t lines_per_step = 0;  ///< to prefetch, for each kMaxChunkItems items
  index_t slot_bytes = 0;      ///< of all the slots
  Table<BlockSlot> slots;
  Table<BlockConstant> constants;
  Table<BlockPort> ports;
  Table<BlockStep> steps;
  Table<BlockLink> links;
};

/// Programs over the same tiles. They run in turn on each tile, while it is in the cache, and hand
/// values on through local tensors.
struct BlockStages {
  Table<BlockProgram> programs;
  long_index_t local_bytes = 0;
};

/// How many items a slot has room for.
inline index_t items_in(const BlockProgram& program, BlockSlot::Span span) {
  const index_t most = span == BlockSlot::Tile    ? program.tile_items
                       : span == BlockSlot::Block ? program.block_items + kMaxChunkItems
                                                  : 0;
  return math::max(math::min(most, program.tile_items), kMaxChunkItems);
}

}  // namespace ck
