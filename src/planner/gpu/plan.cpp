// Plans a copy for CUDA: chooses among the kernels, and plans the two GridwiseElementwise ones.
#include <algorithm>
#include <limits>

#include "backends/cuda/instances.hpp"
#include "planner/gpu/lds/lds_plan.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::cuda {
namespace {

constexpr int64_t kVectorBytes = ck::kChunkBytes;

/// Whether 32 bits hold every offset, in items, with room for `spare` more.
bool fits_32_bits(const Layout& layout, int64_t spare) {
  const int64_t span = std::max(span_of(layout.axes, &Axis::src, layout.item_bytes),
                                span_of(layout.axes, &Axis::dst, layout.item_bytes));
  return span / layout.item_bytes + spare <= std::numeric_limits<std::int32_t>::max();
}

template <typename Index>
Launch plan_flat(const Layout& layout) {
  auto argument = std::make_shared<FlatArgument<Index>>();
  for (const Axis& axis : layout.axes) {
    argument->src.Append(axis.length, 1, {static_cast<Index>(axis.src / layout.item_bytes)});
    argument->dst.Append(axis.length, 1, {static_cast<Index>(axis.dst / layout.item_bytes)});
  }
  return {row_of({.kernel = Kernel::Flat,
                  .item_bytes = static_cast<int>(layout.item_bytes),
                  .wide = sizeof(Index) == 8}),
          std::move(argument)};
}

Launch plan_flat(const Layout& layout) {
  return fits_32_bits(layout, kFlatBlockItems) ? plan_flat<std::int32_t>(layout)
                                               : plan_flat<int64_t>(layout);
}

/// For a batch of matrices whose rows and columns are whole, aligned vectors.
std::optional<Launch> plan_registers(const Layout& layout) {
  const int64_t item = layout.item_bytes;
  const std::size_t row =
      row_of({.kernel = Kernel::Registers, .item_bytes = static_cast<int>(item)});
  if (row == instances.size()) return {};
  Axes axes = layout.axes;
  if (axes.size() == 2) axes.push_back({1, 0, 0});
  if (axes.size() != 3) return {};
  if (axes[1].src != item) std::swap(axes[1], axes[2]);
  const auto [down, along, batch] = std::tie(axes[0], axes[1], axes[2]);
  if (down.dst != item || along.src != item || down.src < 0 || batch.src < 0) return {};
  if (alignment_of(down.length * item | along.length * item | down.src | along.dst | batch.src |
                   batch.dst | layout.src_alignment | layout.dst_alignment) < kVectorBytes) {
    return {};
  }

  const int64_t tile_rows = kVectorBytes / item * kRegistersThreadRows;
  const int64_t tile_columns = kVectorBytes / item * kRegistersThreadColumns;
  const bool fills_tiles =
      4 * along.length >= 3 * round_up(along.length, tile_columns) && down.length * item >= 64;
  // Stores that split sectors cost this kernel more than they cost the shared-memory one.
  if (!fills_tiles || alignment_of(along.dst | batch.dst | layout.dst_alignment) < ck::kSectorBytes)
    return {};

  // Threads past an edge still work out their offsets.
  const int64_t spare =
      ((tile_rows / down.length + 1) * std::max(batch.src, batch.dst) + tile_columns * along.dst) /
          item +
      tile_rows;
  if (!fits_32_bits(layout, spare)) return {};

  auto narrow = [](int64_t value) { return static_cast<std::int32_t>(value); };
  return Launch{narrow(row), std::make_shared<RegistersArgument>(
                                 RegistersArgument{.batches = narrow(batch.length),
                                                   .rows = narrow(down.length),
                                                   .columns = narrow(along.length),
                                                   .src_batch_stride = narrow(batch.src / item),
                                                   .src_row_stride = narrow(down.src / item),
                                                   .dst_batch_stride = narrow(batch.dst / item),
                                                   .dst_column_stride = narrow(along.dst / item)})};
}

}  // namespace

Launch plan(const Layout& bytewise, const pyck_machine& machine) {
  const Layout layout = widen_items(bytewise, kVectorBytes);
  if (layout.bytes() > kMinTiledBytes) {
    if (auto launch = plan_registers(layout)) return *launch;
    if (auto launch = plan_lds(layout, machine)) return *launch;
  }
  return plan_flat(layout);
}

std::string describe(std::int32_t row) {
  const Instance& instance = instances[row];
  const std::string items = std::to_string(instance.item_bytes) + "-byte items";
  switch (instance.kernel) {
    case Kernel::Flat:
      return "GridwiseElementwise, flat, " + items + (instance.wide ? ", 64-bit indices" : "");
    case Kernel::Registers:
      return "GridwiseElementwise, transposing in registers, " + items;
    case Kernel::Lds:
      break;
  }
  return "GridwiseLdsPermute, " + items;
}

}  // namespace pyck::cuda
