// Runs a short program over tensors on the CPU, with no compiler at run time. Tile transfers bring
// each operand's tile into one dense layout. Each step then runs over a block of the tile: a chain
// of float operations, which keeps its values in registers, or a loop for one other operation.
#pragma once

#include <new>

#include "ck/engine/cpu/block_program.hpp"
#include "ck/engine/cpu/chain_link.hpp"
#include "ck/engine/cpu/fold.hpp"
#include "ck/engine/cpu/item_moves.hpp"
#include "ck/engine/cpu/streaming_writer.hpp"

namespace ck {

/// `Library` has static `GetTransfer(number)`, which gives the Run of a ThreadwiseTileTransfer;
/// `GetFold(number)`, likewise of a Fold; `GetLink(number)`, which gives a ChainLink::Function; and
/// `GetFunction(number)`, which gives a `void (*)(void* y, const void* a, b, c, int count)`.
template <typename Library>
class GridwiseBlockProgram {
 public:
  static constexpr index_t kScalarBytes = 16;

  static long_index_t GetScratchBytes(const BlockStages& stages) {
    long_index_t bytes =
        InLines(stages.local_bytes + stages.programs.size * sizeof(GridwiseBlockProgram));
    for (const BlockProgram& program : stages.programs) bytes += BytesOf(program);
    return bytes;
  }

  /// One thread's part; `next_tiles` is as for GridwiseCacheTile. `tensors` are lowest addresses,
  /// and `scratch` is aligned to a cache line.
  template <typename NextTiles>
  static void Run(const BlockStages& stages, char* const* tensors, const void* scalars,
                  char* scratch, NextTiles next_tiles) {
    const index_t count = stages.programs.size;
    auto* const runners = reinterpret_cast<GridwiseBlockProgram*>(scratch + stages.local_bytes);
    char* own = scratch + InLines(stages.local_bytes + count * sizeof(GridwiseBlockProgram));
    for (index_t s = 0; s < count; own += BytesOf(stages.programs[s++])) {
      new (runners + s) GridwiseBlockProgram(stages.programs[s], tensors, scratch, own);
      runners[s].SetConstants(static_cast<const char*>(scalars));
    }
    for (index_t begin = 0, end = 0; next_tiles(begin, end);) {
      for (index_t tile = begin; tile < end; ++tile) {
        for (index_t s = 0; s < count; ++s) runners[s].RunTile(tile);
      }
    }
    for (index_t s = 0; s < count; ++s) {
      if (stages.programs[s].streams || stages.programs[s].runs > 0) runners[s].writer_.Finish();
    }
  }

 private:
  using Function = decltype(Library::GetFunction(0));

  struct PortState {
    char* tensor;
    long_index_t lowest = 0;  // of the tile that the slot holds
    bool holds_tile = false;
    bool is_whole = false;  // no item of it is outside the limit
    Prefetcher ahead = {};  // what is left of the next tile
  };

  static constexpr index_t kLine = platform::kCacheLineBytes;

  static long_index_t InLines(long_index_t bytes) {
    return math::integer_least_multiple(bytes, long_index_t{kLine});
  }

  /// With the line before the first slot that the writer may read.
  static long_index_t WriterBytes(const BlockProgram& program) {
    return InLines(StreamingWriter::GetScratchBytes(program.runs)) + kLine;
  }

  static long_index_t BytesOf(const BlockProgram& program) {
    return InLines(WriterBytes(program) + program.slot_bytes +
                   program.slots.size * sizeof(SlotPlace) + program.ports.size * sizeof(PortState) +
                   program.links.size * sizeof(ChainLink) + program.steps.size * sizeof(Function));
  }

  GridwiseBlockProgram(const BlockProgram& program, char* const* tensors, char* locals, char* own)
      : program_(program),
        tensors_(tensors),
        locals_(locals),
        scratch_(own + WriterBytes(program)),
        places_(reinterpret_cast<SlotPlace*>(scratch_ + program.slot_bytes)),
        states_(reinterpret_cast<PortState*>(places_ + program.slots.size)),
        links_(reinterpret_cast<ChainLink*>(states_ + program.ports.size)),
        functions_(reinterpret_cast<Function*>(links_ + program.links.size)),
        writer_(program.runs, own) {
    for (index_t s = 0; s < program.slots.size; ++s)
      places_[s] = {scratch_ + program.slots[s].offset, 0};
    for (index_t p = 0; p < program.ports.size; ++p) {
      const BlockPort& port = program.ports[p];
      states_[p] = {port.local < 0 ? tensors[port.tensor] : locals + port.local};
    }
    for (index_t k = 0; k < program.links.size; ++k) {
      const auto [function, slot] = program.links[k];
      links_[k] = {Library::GetLink(function), places_ + slot, program.slots[slot].span,
                   program.slots[slot].spread_bits};
    }
    for (index_t s = 0; s < program.steps.size; ++s) {
      const BlockStep& step = program.steps[s];
      if (step.kind == BlockStep::Kind::Apply) functions_[s] = Library::GetFunction(step.function);
    }
  }

  void SetConstants(const char* scalars) {
    for (const BlockConstant& constant : program_.constants) {
      const BlockSlot& slot = program_.slots[constant.slot];
      const index_t count = items_in(program_, slot.span);
      const void* value = &constant.number;
      if (constant.is_scalar) value = scalars + constant.number * kScalarBytes;
      detail::with_item_bytes(slot.item_bytes, [&, to = places_[constant.slot].items](auto bytes) {
        const auto item = platform::load<platform::bits_t<bytes>>(value);
        for (index_t i = 0; i < count; ++i) platform::store(to + i * bytes, item);
      });
    }
  }

  static long_index_t LowestOf(const BlockPort& port, index_t tile) {
    return port.lowest + port.tiles(tile)[Number<0>{}];
  }

  /// From a tile to the next, or 0 if that is not to be prefetched.
  long_index_t StepAhead(const BlockPort& port, index_t tile, long_index_t lowest) const {
    if (!port.prefetches || tile + 1 == program_.tiles) return 0;
    const long_index_t next = LowestOf(port, tile + 1);
    return math::is_within(next, port.limit) ? next - lowest : 0;
  }

  Prefetcher LookAhead(const BlockPort& port, index_t tile, long_index_t lowest) const {
    const long_index_t step = StepAhead(port, tile, lowest);
    return step ? Prefetcher(tensors_[port.tensor] + lowest + step, port.lines) : Prefetcher();
  }

  void RunTile(index_t tile) {
    for (index_t p = 0; p < program_.ports.size; ++p) Open(program_.ports[p], states_[p], tile);
    prefetching_ = program_.lines_per_step > 0 ? 0 : program_.ports.size;
    for (index_t row = 0, first = 0; first < program_.tile_items; ++row) {
      if (program_.row_items < program_.tile_items) PointAtRow(row);
      for (const index_t end = first + program_.row_items; first < end;) {
        const bool is_last = end - first < program_.block_items + kMaxChunkItems;
        const index_t count = is_last ? end - first : program_.block_items;
        for (index_t s = 0; s < program_.steps.size; ++s) RunStep(s, tile, first, count);
        first += count;
      }
    }
    for (index_t p = 0; p < program_.ports.size; ++p) {
      const BlockPort& port = program_.ports[p];
      if (port.kind != BlockPort::Kind::Store || port.in_place) continue;
      const char* const slot = places_[port.slot].items;
      char* const to = states_[p].tensor + states_[p].lowest;
      if (port.runs.starts.size > 0) {
        writer_.Write(port.first_run, port.runs, slot, to, {});
      } else {
        Library::GetTransfer(port.transfer)(port.moves, slot, to, states_[p].ahead);
      }
    }
  }

  /// Moves the slots that lie in tensors, so that a row's place in the tile leads to its items.
  void PointAtRow(index_t row) {
    for (index_t p = 0; p < program_.ports.size; ++p) {
      const BlockPort& port = program_.ports[p];
      if (port.row_starts.size == 0 || !states_[p].is_whole) continue;
      const BlockSlot& slot = program_.slots[port.slot];
      const long_index_t before = slot.span == BlockSlot::Tile
                                      ? long_index_t{row} * program_.row_items * slot.item_bytes
                                      : 0;
      const char* const start = states_[p].tensor + states_[p].lowest + port.row_starts[row];
      // As an integer, since it may lie outside the tensor until the row's place is added.
      places_[port.slot].items =
          reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(start) - before);
    }
  }

  void Open(const BlockPort& port, PortState& state, index_t tile) {
    const long_index_t lowest = LowestOf(port, tile);
    // A broadcast operand stays as it is.
    if (state.holds_tile && state.lowest == lowest && port.local < 0) return;
    const bool is_whole =
        port.reach < port.limit && math::is_within(lowest, port.limit - port.reach);
    const bool was_whole = state.is_whole;
    state = {state.tensor, lowest, true, is_whole};

    if (port.in_place && is_whole) {
      places_[port.slot] = {state.tensor + lowest, StepAhead(port, tile, lowest)};
      return;
    }
    char* const slot = scratch_ + program_.slots[port.slot].offset;
    if (port.in_place) places_[port.slot] = {slot, 0};
    state.ahead = LookAhead(port, tile, lowest);
    if (port.kind == BlockPort::Kind::Load && is_whole) {
      state.ahead =
          Library::GetTransfer(port.transfer)(port.moves, state.tensor + lowest, slot, state.ahead);
    } else if (port.kind == BlockPort::Kind::Load) {
      detail::gather(slot, program_.slots[port.slot].item_bytes, state.tensor, port.limit, lowest,
                     port.offsets.data, program_.tile_items);
    } else if (port.kind == BlockPort::Kind::Index) {
      const auto fill = [&](auto* indices) {
        for (const long_index_t offset : port.offsets) *indices++ = lowest + offset;
      };
      program_.slots[port.slot].item_bytes == 4 ? fill(reinterpret_cast<index_t*>(slot))
                                                : fill(reinterpret_cast<long_index_t*>(slot));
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

  /// Memory would idle while the steps compute, so they ask for the ports' next tiles in turn.
  void Prefetch(index_t items) {
    for (; prefetching_ < program_.ports.size; ++prefetching_) {
      Prefetcher& ahead = states_[prefetching_].ahead;
      if (!ahead.IsDone())
        return ahead.Advance((program_.lines_per_step * items - 1) / kMaxChunkItems + 1);
    }
  }

  void RunStep(index_t number, index_t tile, index_t first, index_t count) {
    const BlockStep& step = program_.steps[number];
    if (step.kind == BlockStep::Kind::Chain) return RunChain(step, first, count);

    Prefetch(count);
    if (step.kind == BlockStep::Kind::Fold) return RunFold(step, first, count);
    auto block_of = [&](index_t s) {
      const BlockSlot& slot = program_.slots[s];
      char* const items =
          places_[s].items + (slot.span == BlockSlot::Tile ? first * slot.item_bytes : 0);
      if (const long_index_t ahead = places_[s].ahead) {
        for (index_t line = 0; line < count * slot.item_bytes; line += kLine)
          platform::prefetch_to_read(items + ahead + line);
      }
      return items;
    };
    const char* blocks[3] = {};
    for (index_t k = 0; k < step.operand_count; ++k) blocks[k] = block_of(step.operands[k]);
    const char *const a = blocks[0], *const b = blocks[1], *const c = blocks[2];
    if (step.kind == BlockStep::Kind::Apply) {
      return functions_[number](block_of(step.result), a, b, c, count);
    }

    const index_t item_bytes = program_.slots[step.result].item_bytes;
    char* const tensor = tensors_[step.tensor];
    if (step.formula.size > 0 && step.kind == BlockStep::Kind::Gather) {
      char* const items = block_of(step.result);
      return ForEachRun(step, tile, first, count, [&](index_t at, const IndexRun& run) {
        detail::gather(items + at * item_bytes, item_bytes, tensor, step.limit, run);
      });
    }
    if (step.formula.size > 0) {
      return ForEachRun(step, tile, first, count, [&](index_t at, const IndexRun& run) {
        detail::scatter(a + at * item_bytes, b ? b + at : nullptr, item_bytes, tensor, run);
      });
    }
    if (step.scale != 0) {
      return detail::look_up(block_of(step.result), item_bytes, tensor, step.limit, step.base,
                             step.scale, a, program_.slots[step.operands[0]].item_bytes, count);
    }
    if (step.kind == BlockStep::Kind::Gather) {
      return detail::gather(block_of(step.result), item_bytes, tensor, step.limit, 0,
                            reinterpret_cast<const long_index_t*>(a), count);
    }
    detail::scatter(a, c, item_bytes, tensor, reinterpret_cast<const long_index_t*>(b), count);
  }

  void RunFold(const BlockStep& step, index_t first, index_t count) const {
    const BlockSlot& slot = program_.slots[step.operands[0]];
    const SlotPlace& place = places_[step.operands[0]];
    const index_t inner = program_.fold_inner, slab = inner * program_.fold_length;
    const index_t in_slab = first % slab, result = first / slab * inner + in_slab % inner;
    const bool is_part_of_row = count < inner;
    Library::GetFold(step.function)(
        {locals_ + step.base + result * program_.slots[step.result].item_bytes,
         place.items + (slot.span == BlockSlot::Tile ? first * slot.item_bytes : 0),
         is_part_of_row ? count : inner, is_part_of_row ? 1 : math::min(count, slab) / inner,
         math::max(count / slab, 1), in_slab >= inner, place.ahead});
  }

  /// Calls `f(place in the block, run)` for the offsets of a block.
  template <typename F>
  void ForEachRun(const BlockStep& step, index_t tile, index_t first, index_t count, F f) const {
    const IndexRuns runs(step.formula, tile, tensors_);
    const index_t columns = program_.tile_columns;
    index_t row = first / columns, column = first % columns;
    // Runs lie far apart, so several are asked for before the first is moved.
    constexpr index_t kBatch = 16, kLeadingBytes = 4 * kLine;
    IndexRun batch[kBatch];
    for (index_t found = 0, moved = 0; moved < count;) {
      index_t size = 0;
      for (; size < kBatch && found < count; ++size) {
        const IndexRun& run = batch[size] =
            runs.At(row, column, math::min(columns - column, count - found));
        found += run.length;
        if ((column += run.length) == columns) column = 0, ++row;
        if (!math::is_within(run.first, step.limit)) continue;
        const long_index_t bytes = math::min(math::max(run.length * run.step, 1), kLeadingBytes);
        for (index_t at = 0; at < bytes; at += kLine)
          platform::prefetch_to_read(tensors_[step.tensor] + run.first + at);
      }
      for (index_t k = 0; k < size; moved += batch[k++].length) f(moved, batch[k]);
    }
  }

  void RunChain(const BlockStep& step, index_t first, index_t count) {
    ChainLink* const chain = links_ + step.first_link;
    ChainLink& store = chain[step.link_count - 1];
    const index_t item_bytes =
        program_.slots[program_.links[step.first_link + step.link_count - 1].slot].item_bytes;
    const index_t chunk =
        kChunkVectors * platform::kSimdBytes >> (step.chunk_item_bytes == 4 ? 2 : 3);
    const auto run = [&](index_t at) {
      Prefetch(chunk);
      chain->Start({first + at, at, 0});
    };
    const auto result_at = [&](index_t at) {
      const SlotPositions positions{first + at, at, 0};
      return store.place->items + positions.in[store.span] * item_bytes;
    };
    const auto overwrites_an_operand = [&] {
      for (const ChainLink* link = chain; link != &store; ++link) {
        if (link->place->items == store.place->items) return true;
      }
      return false;
    };

    run(0);
    index_t at = chunk;
    if (program_.streams && !overwrites_an_operand()) {
      at -= reinterpret_cast<uintptr_t>(result_at(at)) % kLine / item_bytes % chunk;
      const auto ordinary = std::exchange(store.function, Library::GetLink(step.function));
      for (; at + chunk <= count; at += chunk) run(at);
      store.function = ordinary;
    }
    for (; prefetching_ < program_.ports.size && at + chunk <= count; at += chunk) run(at);
    for (const index_t last = count - chunk; at <= last; at += chunk)
      chain->Start({first + at, at, 0});
    if (at >= count) return;

    // The last chunk is pulled back. What it computes again is wrong if the operands are gone.
    const index_t last = count - chunk;
    if (!overwrites_an_operand()) return run(last);
    char kept[kChunkVectors * platform::kSimdBytes];
    platform::copy_bytes(kept, result_at(last), (at - last) * item_bytes);
    run(last);
    platform::copy_bytes(result_at(last), kept, (at - last) * item_bytes);
  }

  const BlockProgram& program_;
  char* const* const tensors_;
  char* const locals_;
  char* const scratch_;
  SlotPlace* const places_;
  PortState* const states_;
  ChainLink* const links_;
  Function* const functions_;
  StreamingWriter writer_;
  index_t prefetching_ = 0;  // the first port that may have lines left
};

}  // namespace ck
