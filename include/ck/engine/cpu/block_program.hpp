// The description of a job for GridwiseBlockProgram. All sizes and offsets count bytes.
#pragma once

#include "ck/engine/cpu/cache_tile_problem.hpp"

namespace ck {

/// Room in a thread's scratch memory for one value of the program.
struct BlockSlot {
  index_t offset = 0;
  index_t item_bytes = 0;
  bool holds_tile = false;  ///< if not, it holds one block, and serves each block in turn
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
  Table<long_index_t> lines;  ///< of one tile, to prefetch
  /// If this is not 0, the steps prefetch that many lines for each block, and the transfer none.
  index_t lines_per_block = 0;
};

struct BlockStep {
  enum class Kind {
    Apply,    ///< `function` of the operands
    Gather,   ///< from `tensor` at operand 0, unless that is outside [0, limit)
    Scatter,  ///< `result` to `tensor` at operand 0, where operand 1 is true if it is `masked`
  };

  Kind kind;
  index_t result = 0;
  index_t operands[3] = {};
  index_t function = 0;
  index_t tensor = 0;
  long_index_t limit = 0;
  bool masked = false;
  index_t ports_end =
      0;  ///< the ports before this, from the last step's on, prefetch before it runs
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
  index_t row_items = 0;  ///< divides a tile, and no block crosses the end of a row
  index_t block_items = 0;
  index_t slot_bytes = 0;  ///< of all the slots
  Table<BlockSlot> slots;
  Table<BlockConstant> constants;
  Table<BlockPort> ports;
  Table<BlockStep> steps;
};

}  // namespace ck
