#include "planner/gpu/fused/tile_kernel.hpp"

#include <algorithm>
#include <array>

#include "planner/gpu/fused/source.hpp"
#include "planner/gpu/fused/tile.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using ck::TileRoute;
using std::to_string;
using Kind = Value::Kind;

/// The values whose forms and walks are in a kernel's argument.
struct FormOrder {
  FormOrder(const Pass& pass, const TileShape& shape) : walk_of(pass.values.size()) {
    for (int v = 0; v < std::ssize(pass.values); ++v) {
      const Value& value = pass.values[v];
      if (!value.has_form() || shape.uses[v].leader != v) continue;
      forms.push_back(v);
      // Strides that are equal by chance would make the source depend on lengths.
      const auto same = std::ranges::find_if(walks, [&](int w) {
        const Value& other = pass.values[w];
        return other.kind == value.kind && other.slot == value.slot &&
               other.form.strides == value.form.strides;
      });
      walk_of[v] = same - walks.begin();
      if (same == walks.end()) walks.push_back(v);
    }
  }

  std::vector<int> forms, walks;
  std::vector<int> walk_of;  ///< for each value in `forms`, its number among the walks
};

/// A digit of a position along a row, or of a block's number.
struct Digit {
  int64_t count;
  std::size_t axis;
  int64_t step;  ///< along the axis; 0 if it moves tiles along the rows instead
};

std::vector<Digit> digits_of(const TileShape& shape, const Tiling::Part& part) {
  const auto& [pass, cover] = part;
  std::vector<Digit> digits;
  for (std::size_t k = 0; k < pass.lengths.size(); ++k) {
    if (k == shape.q) {
      digits.push_back({cover.p_tiles, 0, 0});
      digits.push_back({cover.q_tiles, k, cover.rows()});
    } else {
      digits.push_back({pass.lengths[k], k, 1});
    }
  }
  if (const auto urgent = find_urgent_axis(shape, part)) {
    const auto first = digits.begin() + shape.q, digit = digits.begin() + *urgent + 1;
    int64_t blocks_between = 1;
    for (auto other = first; other != digit; ++other) blocks_between *= other->count;
    if (blocks_between > cuda::kNearBlocks) std::rotate(first, digit, digit + 1);
  }
  digits.erase(std::remove_if(digits.begin() + shape.q, digits.end(),
                              [](const Digit& digit) { return digit.count == 1; }),
               digits.end());
  return digits;
}

KernelArgument argument_of(const TileShape& shape, const FormOrder& order, const Tiling::Part& part,
                           const std::vector<Placement>& placements) {
  const auto& [pass, cover] = part;
  const std::vector<Digit> digits = digits_of(shape, part);
  ck::TileGrid grid{};
  grid.width = ck::Divisor<ck::index_t>(cover.width);
  grid.bands = cover.bands;
  grid.band_rows = cover.band_rows;
  grid.p_length = cover.p_length;
  grid.q_length = pass.lengths[shape.q];
  grid.p_advance = cover.p_advance;
  grid.p_rank = shape.q;
  int64_t blocks = 1;
  for (const auto& [count, axis, step] : digits) {
    if (grid.rank >= grid.p_rank) blocks *= count;
    grid.digits[grid.rank++] = {ck::Divisor<ck::index_t>(count), step == 0 ? grid.p_advance : 0,
                                static_cast<ck::index_t>(axis == shape.q ? step : 0)};
  }

  KernelArgument argument;
  argument.append(grid);
  for (const int v : order.walks) {
    const auto& strides = pass.values[v].form.strides;
    ck::TileWalk walk{{}, static_cast<ck::index_t>(strides[shape.q])};
    for (std::size_t k = 0; k < digits.size(); ++k)
      walk.strides[k] = strides[digits[k].axis] * digits[k].step;
    argument.append(walk);
  }
  for (const int v : order.forms) {
    ck::TileForm form = cover.staging[v];
    form.base = pass.values[v].form.base;
    form.limit = limit_of(pass.values[v], placements);
    argument.append(form);
  }
  argument.finish(pass, placements, {blocks, cover.threads(), cover.lds_bytes});
  return argument;
}

/// Whether a load, or one that it leads, may lie outside its array.
bool needs_check(const Pass& pass, const TileShape& shape, int leader,
                 const std::vector<Placement>& placements) {
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const Value& value = pass.values[v];
    if (shape.uses[v].leader == leader &&
        !value.form.range(pass.lengths).within(limit_of(value, placements)))
      return true;
  }
  return false;
}

ProgramText text_of(const Pass& pass, const TileShape& shape, const FormOrder& order,
                    const std::vector<Placement>& placements) {
  const Operands operands(pass);
  ProgramText text{"gridwise_tile_program.hpp", "ck::GridwiseTileProgram", "ck::kMaxTileThreads"};
  text.argument =
      "ck::TileArgument<" + to_string(order.walks.size()) + ", " + to_string(order.forms.size());
  text.constants = "kQ = " + to_string(shape.unrolled_rows) +
                   ", kMinBlocks = " + to_string(cuda::kResidentTileBlocks);
  text.directions = shape.unrolled_rows > 2 ? 1 : 0;
  text.reads.resize(pass.values.size());
  std::vector<int> loads;
  for (const int v : order.forms) {
    constexpr std::array kRoutes{"Once", "Direct", "Staged"};
    const Value& value = pass.values[v];
    const std::string form = position_in(order.forms, v) + ", " + to_string(order.walk_of[v]) +
                             ", ck::TileRoute::" + kRoutes[static_cast<int>(shape.uses[v].route)];
    if (!value.is_access()) {
      text.reads[v] =
          (value.kind == Kind::Index ? "template Index<" : "template IsValid<") + form + ">()";
      continue;
    }
    if (!value.writes()) loads.push_back(v);
    (value.writes() ? text.stores : text.loads)
        .push_back(std::string("ck::TileAccess<") + info(value.type).engine_type + ", " +
                   position_in(operands.tensors, value.slot) + ", " + form + ", " +
                   to_string(shape.uses[v].halo) +
                   (needs_check(pass, shape, v, placements) ? ", true>" : ">"));
  }
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const TileShape::Use& use = shape.uses[v];
    text.shared_along.push_back(use.route == TileRoute::Once);
    if (pass.values[v].kind != Kind::Load) continue;
    text.reads[v] =
        "template Load<" + position_in(loads, use.leader) + ", " + to_string(use.down) + ">()";
  }
  return text;
}

std::string describe(const Tiling& tiling) {
  const auto& [pass, cover] = tiling.parts[0];
  int staged = 0, shared = 0;
  for (int v = 0; v < std::ssize(pass.values); ++v) {
    staged += tiling.shape.uses[v].route == TileRoute::Staged;
    shared += tiling.shape.uses[v].leader != v;
  }
  return "GridwiseTileProgram, compiled at run time, a tile of " + to_string(cover.width) + " x " +
         to_string(cover.rows()) + " items to " + to_string(cover.threads()) +
         " threads, with columns on axis " + to_string(tiling.shape.q) + ", " + to_string(staged) +
         " accesses through shared memory" +
         (shared > 0 ? ", " + to_string(shared) + " reads served by others" : "");
}

}  // namespace

std::optional<Kernel> make_tile_kernel(const Pass& pass, const std::vector<Placement>& placements) {
  const auto is_of_nothing = [&](const Value& value) {
    return value.is_access() && limit_of(value, placements) == 0;
  };
  if (std::ranges::any_of(pass.values, is_of_nothing)) return {};
  const auto tiling = choose_tiling(pass, placements);
  if (!tiling) return {};
  const TileShape& shape = tiling->shape;
  const FormOrder order(pass, shape);
  if (order.walks.empty() || order.walks.size() > cuda::kMaxTileWalks) return {};
  Kernel kernel{
      write_program(pass, text_of(pass, shape, order, placements)), {}, describe(*tiling)};
  for (const Tiling::Part& part : tiling->parts)
    kernel.launches.push_back(argument_of(shape, order, part, placements));
  return kernel;
}

}  // namespace pyck::fused
