// Runs a short program over tensors on the CPU, with no compiler at run time. Tile transfers bring
// each operand's tile into one dense layout. Each step then runs over a block of the tile, short
// enough to stay in the first-level cache and long enough to pay for calling it.
#pragma once

#include "ck/engine/cpu/block_program.hpp"
#include "ck/engine/cpu/prefetcher.hpp"

namespace ck {

/// `Library` has static `GetTransfer(number)`, which gives the Run of a ThreadwiseTileTransfer, and
/// `GetFunction(number)`, which gives a `void (*)(void* y, const void* a, b, c, int count)`.
template <typename Library>
class GridwiseBlockProgram {
 public:
  static constexpr index_t kScalarBytes = 16;

  static long_index_t GetScratchBytes(const BlockProgram& program) {
    return program.slot_bytes + program.slots.size * sizeof(char*) +
           program.ports.size * sizeof(PortState) + program.steps.size * sizeof(Function);
  }

  /// One thread's part; `next_tiles` is as for GridwiseCacheTile. `tensors` are lowest addresses,
  /// and `scratch` is aligned to a cache line.
  template <typename NextTiles>
  static void Run(const BlockProgram& program, char* const* tensors, const void* scalars,
                  char* scratch, NextTiles next_tiles) {
    GridwiseBlockProgram thread(program, tensors, scratch);
    thread.SetConstants(static_cast<const char*>(scalars));
    for (index_t begin = 0, end = 0; next_tiles(begin, end);) {
      for (index_t tile = begin; tile < end; ++tile) thread.RunTile(tile);
    }
  }

 private:
  using Function = decltype(Library::GetFunction(0));

  struct PortState {
    long_index_t lowest;  // of the tile that the slot holds
    bool holds_tile;
    bool is_whole;          // no item of it is outside the limit
    Prefetcher ahead = {};  // of the next tile, between the steps
  };

  GridwiseBlockProgram(const BlockProgram& program, char* const* tensors, char* scratch)
      : program_(program),
        tensors_(tensors),
        slots_(reinterpret_cast<char**>(scratch + program.slot_bytes)),
        states_(reinterpret_cast<PortState*>(slots_ + program.slots.size)),
        functions_(reinterpret_cast<Function*>(states_ + program.ports.size)),
        scratch_(scratch) {
    for (index_t s = 0; s < program.slots.size; ++s) slots_[s] = scratch + program.slots[s].offset;
    for (index_t p = 0; p < program.ports.size; ++p) states_[p] = {};
    for (index_t s = 0; s < program.steps.size; ++s) {
      const BlockStep& step = program.steps[s];
      if (step.kind == BlockStep::Kind::Apply) functions_[s] = Library::GetFunction(step.function);
    }
  }

  /// Calls `f(Number<bytes>{})`, for a power of two up to 16.
  template <index_t Bytes = 1, typename F>
  static void WithItemBytes(index_t bytes, F f) {
    if (bytes == Bytes) return f(Number<Bytes>{});
    if constexpr (Bytes < 16) WithItemBytes<2 * Bytes>(bytes, f);
  }

  void SetConstants(const char* scalars) {
    for (const BlockConstant& constant : program_.constants) {
      const BlockSlot& slot = program_.slots[constant.slot];
      const index_t count = slot.holds_tile ? program_.tile_items : program_.block_items;
      const void* value = &constant.number;
      if (constant.is_scalar) value = scalars + constant.number * kScalarBytes;
      WithItemBytes(slot.item_bytes, [&, to = slots_[constant.slot]](auto bytes) {
        const auto item = platform::load<platform::bits_t<bytes>>(value);
        for (index_t i = 0; i < count; ++i) platform::store(to + i * bytes, item);
      });
    }
  }

  static long_index_t LowestOf(const BlockPort& port, index_t tile) {
    return port.lowest + port.tiles(tile)[Number<0>{}];
  }

  Prefetcher LookAhead(const BlockPort& port, index_t tile, bool in_steps = false) const {
    if (port.lines.size == 0 || (port.lines_per_block != 0) != in_steps ||
        tile + 1 == program_.tiles)
      return {};
    const long_index_t lowest = LowestOf(port, tile + 1);
    return math::is_within(lowest, port.limit)
               ? Prefetcher(tensors_[port.tensor] + lowest, port.lines)
               : Prefetcher();
  }

  void RunTile(index_t tile) {
    for (index_t p = 0; p < program_.ports.size; ++p) {
      Open(program_.ports[p], states_[p], tile);
      states_[p].ahead = LookAhead(program_.ports[p], tile, true);
    }
    for (index_t row = 0, first = 0; first < program_.tile_items; ++row) {
      if (program_.row_items < program_.tile_items) PointAtRow(row);
      for (const index_t end = first + program_.row_items; first < end;) {
        const index_t count = math::min(program_.block_items, end - first);
        RunBlock(first, count);
        first += count;
      }
    }
    for (index_t p = 0; p < program_.ports.size; ++p) {
      const BlockPort& port = program_.ports[p];
      if (port.kind != BlockPort::Kind::Store || port.in_place) continue;
      Library::GetTransfer(port.transfer)(port.moves, slots_[port.slot],
                                          tensors_[port.tensor] + states_[p].lowest,
                                          LookAhead(port, tile));
    }
  }

  /// Moves the slots that lie in tensors, so that a row's place in the tile leads to its items.
  void PointAtRow(index_t row) {
    for (index_t p = 0; p < program_.ports.size; ++p) {
      const BlockPort& port = program_.ports[p];
      if (port.row_starts.size == 0 || !states_[p].is_whole) continue;
      const long_index_t before =
          long_index_t{row} * program_.row_items * program_.slots[port.slot].item_bytes;
      // As an integer, since it may lie outside the tensor until the row's place is added.
      slots_[port.slot] = reinterpret_cast<char*>(
          reinterpret_cast<uintptr_t>(tensors_[port.tensor] + states_[p].lowest +
                                      port.row_starts[row]) -
          before);
    }
  }

  void RunBlock(index_t first, index_t count) {
    for (index_t s = 0, p = 0; s < program_.steps.size; ++s) {
      for (; p < program_.steps[s].ports_end; ++p)
        states_[p].ahead.Advance(program_.ports[p].lines_per_block);
      RunStep(s, first, count);
    }
  }

  void Open(const BlockPort& port, PortState& state, index_t tile) {
    const long_index_t lowest = LowestOf(port, tile);
    if (state.holds_tile && state.lowest == lowest) return;  // A broadcast operand stays as it is.
    const bool is_whole =
        port.reach < port.limit && math::is_within(lowest, port.limit - port.reach);
    const bool was_whole = state.is_whole;
    state = {lowest, true, is_whole};

    char*& slot = slots_[port.slot];
    if (port.in_place) {
      slot =
          is_whole ? tensors_[port.tensor] + lowest : scratch_ + program_.slots[port.slot].offset;
      if (is_whole) return;
    }
    if (port.kind == BlockPort::Kind::Load && is_whole) {
      Library::GetTransfer(port.transfer)(port.moves, tensors_[port.tensor] + lowest, slot,
                                          LookAhead(port, tile));
    } else if (port.kind == BlockPort::Kind::Load) {
      Gather(slot, program_.slots[port.slot].item_bytes, tensors_[port.tensor], port.limit, lowest,
             port.offsets.data, program_.tile_items);
    } else if (port.kind == BlockPort::Kind::Index) {
      auto* indices = reinterpret_cast<long_index_t*>(slot);
      for (const long_index_t offset : port.offsets) *indices++ = lowest + offset;
    } else if (port.kind == BlockPort::Kind::Guard && !(is_whole && was_whole)) {
      SetMask(slot, port.offsets, port.items_per_offset, lowest, port.limit);
    }
  }

  static void SetMask(char* mask, const Table<long_index_t> offsets, index_t items_per_offset,
                      long_index_t lowest, long_index_t limit) {
    if (items_per_offset == 1) {
      for (const long_index_t offset : offsets) *mask++ = math::is_within(lowest + offset, limit);
      return;
    }
    for (const long_index_t offset : offsets) {
      __builtin_memset(mask, math::is_within(lowest + offset, limit), items_per_offset);
      mask += items_per_offset;
    }
  }

  static void Gather(char* items, index_t item_bytes, const char* tensor, long_index_t limit,
                     long_index_t base, const long_index_t* offsets, index_t count) {
    WithItemBytes(item_bytes, [=](auto bytes) {
      using Item = platform::bits_t<bytes>;
      for (index_t i = 0; i < count; ++i) {
        const long_index_t offset = base + offsets[i];
        platform::store(items + i * bytes, math::is_within(offset, limit)
                                               ? platform::load<Item>(tensor + offset)
                                               : Item{});
      }
    });
  }

  void RunStep(index_t number, index_t first, index_t count) const {
    const BlockStep& step = program_.steps[number];
    auto block_of = [&](index_t s) {
      const BlockSlot& slot = program_.slots[s];
      return slots_[s] + (slot.holds_tile ? first * slot.item_bytes : 0);
    };
    char* const result = block_of(step.result);
    const char* const a = block_of(step.operands[0]);
    const char* const b = block_of(step.operands[1]);
    if (step.kind == BlockStep::Kind::Apply) {
      return functions_[number](result, a, b, block_of(step.operands[2]), count);
    }

    const auto* const offsets = reinterpret_cast<const long_index_t*>(a);
    const index_t item_bytes = program_.slots[step.result].item_bytes;
    char* const tensor = tensors_[step.tensor];
    if (step.kind == BlockStep::Kind::Gather) {
      return Gather(result, item_bytes, tensor, step.limit, 0, offsets, count);
    }
    WithItemBytes(item_bytes, [&, masked = step.masked](auto bytes) {
      for (index_t i = 0; i < count; ++i) {
        if (!masked || b[i]) platform::copy_bytes(tensor + offsets[i], result + i * bytes, bytes);
      }
    });
  }

  const BlockProgram& program_;
  char* const* const tensors_;
  char** const slots_;
  PortState* const states_;
  Function* const functions_;
  char* const scratch_;
};

}  // namespace ck
