#include "planner/gpu/fused/box.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "backends/cuda/program_instances.hpp"
#include "planner/fused/launches.hpp"
#include "planner/gpu/fused/kernel.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using cuda::kMaxBoxBytes, cuda::kMaxBoxItems, cuda::kMaxBoxWork, cuda::kShortAxis;

std::size_t inner_axis(const Value& access) {
  const auto& strides = access.form.strides;
  return std::ranges::find(strides, access.bytes()) - strides.begin();
}

/// The bytes of an item of each main access, or of those whose inner axis is `axis`. At least 1.
int64_t bytes_per_item(const Pass& pass, std::optional<std::size_t> axis = {}) {
  int64_t bytes = 0;
  for (const Value* access : pass.main_accesses()) {
    if (!axis || inner_axis(*access) == axis) bytes += access->bytes();
  }
  return std::max<int64_t>(bytes, 1);
}

/// The items to take along an axis, for the main accesses that are contiguous on it.
int items_along(const std::vector<const Value*>& accesses, std::size_t axis, bool alone) {
  int written = 0, read = 0, widest = 1;
  for (const Value* access : accesses) {
    if (inner_axis(*access) != axis) continue;
    const int bytes = access->bytes();
    widest = std::max(widest, bytes);
    access->writes() ? written = std::max(written, bytes) : read += bytes;
  }
  // Two rows of wide items would leave a thread too little to do.
  if (written == 0 && widest == 8) return 4;
  if (written == 0) return std::min(16 / widest, read == 0 ? 4 : 16);
  return cuda::items_along(written, alone && read > 0 ? read : written, alone ? widest : written);
}

/// An outer axis along which rows share the vectors of a broadcast operand.
std::optional<std::size_t> find_sharing_axis(const Pass& pass, std::size_t rank) {
  for (std::size_t k = 1; k < rank; ++k) {
    const auto is_shared = [&](const Value& value) {
      return value.kind == Value::Kind::Load && value.form.strides[0] != 0 &&
             value.form.strides[k] == 0;
    };
    if (pass.lengths[k] >= cuda::kMinSharingRows && std::ranges::any_of(pass.values, is_shared))
      return k;
  }
  return {};
}

/// Where a box is too small to pay for finding it, hands a factor of one digit to each thread. That
/// is the fastest digit which leaves a block's threads together, and which if possible moves no
/// guard that cuts boxes.
void take_repeat(ThreadMap& map, const Pass& pass, const Box& box) {
  constexpr int64_t kMinThreads = 1 << 18, kLanes = 2 * ck::kBoxProgramBlockSize;
  const int64_t max_repeats = box.is_heavy ? 8 : 4, max_bytes = box.is_heavy ? 1024 : 256;
  int64_t threads = 1;
  for (const auto& digit : map.digits) threads *= digit.count;
  const int64_t box_bytes = bytes_per_item(pass) * box.p.items * box.q.items;
  const int64_t most = std::min({max_bytes / box_bytes, max_repeats, threads / kMinThreads});

  for (const bool may_move_guards : {false, true}) {
    int64_t faster = 1;
    for (ThreadMap::Digit& digit : map.digits) {
      const bool moves_guard = std::ranges::any_of(pass.values, [&](const Value& value) {
        return box.is_cut_by(value) && value.form.strides[digit.axis] != 0;
      });
      const bool suits = faster >= kLanes && (may_move_guards || !moves_guard);
      for (int64_t count = most; suits && 2 * count >= most && count > 1; --count) {
        if (digit.count % count != 0) continue;
        map.repeat = {digit.axis, count, digit.step};
        digit = {digit.axis, digit.count / count, digit.step * count};
        return;
      }
      faster *= digit.count;
    }
  }
  // A long side can be split anywhere, since threads past its end find that out for themselves.
  if (most < 2 || map.digits.size() != 1) return;
  const ThreadMap::Digit first = map.digits[0];
  if (first.axis != box.p.axis || first.count < 64 * most * kLanes) return;
  map.repeat = {first.axis, most, first.step * kLanes};
  map.digits = {{first.axis, kLanes, first.step},
                {first.axis, ceil_div(first.count, most * kLanes), first.step * kLanes * most}};
}

}  // namespace

Box::Steps Box::steps_of(const Value& access) const {
  auto step = [&](const Side& side, const Side& other) {
    const int64_t stride = access.form.strides[side.axis], item = access.bytes();
    if (side.items == 1) return ck::BoxStep::Any;
    if (stride == 0 && !access.writes()) return ck::BoxStep::Zero;
    // An axis of length 1 has no stride, and may as well be contiguous.
    if (stride == item || stride == 0) return ck::BoxStep::Item;
    const bool packed = other.is_whole_axis && access.form.strides[other.axis] == item &&
                        stride == item * other.items;
    return packed ? ck::BoxStep::Packed : ck::BoxStep::Any;
  };
  return {step(p, q), step(q, p)};
}

std::optional<unsigned> Box::pattern_of(const Value& value) const {
  const auto& strides = value.form.strides;
  if (value.kind != Value::Kind::Guard || !has_vectors || !p.is_whole_axis ||
      strides[p.axis] == 0 || std::ranges::count(strides, 0) + 1 < std::ssize(strides))
    return {};
  unsigned pattern = 0;
  for (int k = 0; k < p.items; ++k) {
    const int64_t at = value.form.base + k * strides[p.axis];
    pattern |= Range{at, at}.within(value.number) << k;
  }
  return pattern;
}

bool Box::is_cut_by(const Value& value) const {
  auto moves = [&](const Side& side) {
    return side.items > 1 && value.form.strides[side.axis] != 0;
  };
  if (value.kind != Value::Kind::Guard || !(moves(p) || moves(q)) || pattern_of(value))
    return false;
  // Boxes that start at multiples of their length lie on one side of borders that do so too.
  int64_t starts = std::gcd(value.form.base, value.number);
  for (std::size_t k = 0; k < value.form.strides.size(); ++k)
    starts = k == p.axis ? starts : std::gcd(starts, value.form.strides[k]);
  return !has_vectors || moves(q) || value.form.strides[p.axis] != 1 || starts % p.items != 0;
}

Box choose_box(Pass& pass, const std::vector<Placement>& placements) {
  if (const auto accesses = pass.main_accesses(); !accesses.empty())
    pass.sort_axes(accesses[0]->form);
  const std::size_t rank = pass.lengths.size();
  pass.lengths.resize(rank + 2, 1);
  for (Value& value : pass.values) {
    if (value.has_form()) value.form.strides.resize(rank + 2, 0);
    // One item is a row like any other, so that it needs no kernel of its own.
    if (value.is_access() && rank == 0) value.form.strides[0] = value.bytes();
  }

  const auto accesses = pass.main_accesses();
  Box box{{0}, {rank + 1}};
  for (const Value* access : accesses) {
    const std::size_t inner = inner_axis(*access);
    if (box.transposes || inner == 0 || inner >= rank) continue;
    box.transposes = true;
    box.q.axis = inner;
  }
  auto take = [&](Box::Side& side) {
    side.is_whole_axis = rank > 1 && pass.lengths[side.axis] <= kShortAxis;
    side.items = side.is_whole_axis ? pass.lengths[side.axis]
                                    : items_along(accesses, side.axis, !box.transposes);
  };
  take(box.p);
  if (box.transposes) {
    take(box.q);
  } else if (box.p.is_whole_axis) {
    box.q = {1, accesses.empty() ? 4 : static_cast<int>(16 / accesses[0]->bytes())};
  } else if (const auto axis = find_sharing_axis(pass, rank)) {
    box.q = {*axis, cuda::kSharingRows};
  } else if (rank > 1 && std::ranges::count(pass.values, Value::Kind::Gather, &Value::kind) > 0) {
    box.q = {1, cuda::kGatheredRows};
  }

  // A thread that writes several vectors in a row leaves each of a warp's stores in part sectors.
  if (box.p.is_whole_axis && !accesses.empty() && accesses[0]->writes() &&
      box.steps_of(*accesses[0]).q == ck::BoxStep::Packed && !box.q.is_whole_axis) {
    const int row_bytes = box.p.items * accesses[0]->bytes();
    // Two are still better than one where there is so little to read that the loads would be tiny.
    const int vectors = bytes_per_item(pass, box.q.axis) * 4 <= row_bytes ? 2 : 1;
    box.q.items = std::min<int>(box.q.items, vectors * 16 / std::gcd(16, row_bytes));
  }

  int64_t work = 0;
  for (const Value& value : pass.values) work += work_of(value);
  const int64_t most =
      std::min<int64_t>({kMaxBoxItems, kMaxBoxWork / work, kMaxBoxBytes / bytes_per_item(pass)});
  while (box.p.items * box.q.items > std::max<int64_t>(most, 1)) {
    // A whole axis is given up last.
    auto reluctance = [](const Box::Side& side) {
      return side.items == 1 ? 2 : side.is_whole_axis ? 1 : -side.items;
    };
    Box::Side& side = reluctance(box.q) <= reluctance(box.p) ? box.q : box.p;
    side = {side.axis, side.items / 2};
  }
  const int64_t items = box.p.items * box.q.items;
  box.is_heavy = work * items > kMaxBoxWork / 16;
  if (bytes_per_item(pass) * items <= 64 && pass.count_forms() <= 6 &&
      work * items <= kMaxBoxWork / 4) {
    box.min_blocks = box.is_heavy ? 8 : 12;
  }
  box.has_vectors = std::ranges::all_of(pass.values, [&](const Value& value) {
    return !value.is_access() ||
           vectors_are_aligned(pass, box, value, box.steps_of(value), placements);
  });
  return box;
}

bool vectors_are_aligned(const Pass& pass, const Box& box, const Value& access, Box::Steps steps,
                         const std::vector<Placement>& placements) {
  // Along an axis of its vectors, an access moves by whole vectors.
  std::uint64_t skipped = 0;
  for (const auto& [side, step] : {std::pair(box.p, steps.p), std::pair(box.q, steps.q)}) {
    const bool is_item = step == ck::BoxStep::Item;
    if (is_item && access.form.strides[side.axis] != access.bytes() && pass.lengths[side.axis] > 1)
      return false;
    if ((is_item && (side.axis == box.p.axis || steps.p != ck::BoxStep::Item)) ||
        step == ck::BoxStep::Packed) {
      skipped |= std::uint64_t{1} << side.axis;
    }
  }
  const ck::BoxVectors cut(box.p.items, box.q.items, steps.p, steps.q, access.bytes());
  return alignment_of(access, placements, skipped) >= cut.width * access.bytes();
}

std::optional<int> find_row_index(const Pass& pass, const Box& box, const Value& gather,
                                  const std::vector<Placement>& placements) {
  const auto is = [](const Value& value, Operation op) {
    return value.kind == Value::Kind::Apply && value.op == op;
  };
  const Value& sum = pass.values[gather.operands[0]];
  if (!box.has_vectors || box.p.items == 1 || !is(sum, Operation::Add)) return {};
  const Value &index = pass.values[sum.operands[0]], &shift = pass.values[sum.operands[1]];
  if (index.kind != Value::Kind::Index || !is(shift, Operation::Multiply) ||
      pass.find_moving_axes()[sum.operands[1]] >> box.p.axis & 1)
    return {};
  const Value load{Value::Kind::Load, gather.type, {}, gather.slot, 0, index.form};
  const int64_t vector_bytes = std::min<int64_t>(16, box.p.items * load.bytes());
  const bool fits =
      index.form.strides[box.p.axis] == load.bytes() &&
      pass.values[shift.operands[1]].number % vector_bytes == 0 &&
      index.form.range(pass.lengths).within(placements[gather.slot].offsets) &&
      vectors_are_aligned(pass, box, load, {ck::BoxStep::Item, ck::BoxStep::Any}, placements);
  return fits ? std::optional(sum.operands[0]) : std::nullopt;
}

ThreadMap map_threads(const Pass& pass, const Box& box) {
  const bool vectors = box.has_vectors;
  ThreadMap map;
  auto add = [&](std::size_t axis, int64_t count, int64_t step) {
    if (count > 1) map.digits.push_back({axis, count, step});
  };
  // Puts up to `most` neighbouring threads along one side, sharing them out evenly. Returns the
  // rest.
  auto add_lanes = [&](const Box::Side& side, int64_t most, int64_t& item_step) {
    const int64_t threads = ceil_div(pass.lengths[side.axis], side.items);
    const int64_t groups = ceil_div(threads, most);
    const int64_t lanes = groups > 8 ? most : ceil_div(threads, groups);
    add(side.axis, lanes, vectors ? side.items : 1);
    item_step = vectors ? 1 : lanes;
    return ThreadMap::Digit{side.axis, groups, lanes * side.items};
  };
  constexpr int64_t kAll = int64_t{1} << 50;

  ThreadMap::Digit p_rest, q_rest;
  std::size_t next = 0;  // The axes before this one have their digits.
  if (!box.transposes) {
    p_rest = add_lanes(box.p, vectors ? kAll : ck::kBoxProgramBlockSize, map.p_step);
    for (next = 1; vectors && next < box.q.axis; ++next) add(next, pass.lengths[next], 1);
    q_rest = add_lanes(box.q, vectors ? kAll : ck::kBoxProgramBlockSize, map.q_step);
  } else if (!vectors) {
    p_rest = add_lanes(box.p, 16, map.p_step);
    q_rest = add_lanes(box.q, 4, map.q_step);
  } else {
    // Eight lanes read a cache line of a row. After them, threads walk along the transposed result.
    const auto accesses = pass.main_accesses();
    const auto load = std::ranges::find(accesses, false, &Value::writes);
    const bool reads_along_p =
        std::ranges::all_of(
            accesses,
            [](const Value* access) { return access->writes() || inner_axis(*access) == 0; }) &&
        load != accesses.end();
    if (reads_along_p) {
      p_rest = add_lanes(box.p, 8, map.p_step);
      q_rest = add_lanes(box.q, kAll, map.q_step);
    } else {
      // The side along which more bytes move gets more of a warp's lanes.
      const int64_t along_p = bytes_per_item(pass, box.p.axis),
                    along_q = bytes_per_item(pass, box.q.axis);
      const int64_t lanes = box.q.is_whole_axis || along_p == along_q ? 8
                            : along_p > along_q                       ? 4
                                                                      : 16;
      q_rest = add_lanes(box.q, lanes, map.q_step);
      p_rest = add_lanes(box.p, kAll, map.p_step);
    }
  }
  for (const auto& [axis, count, step] : {p_rest, q_rest}) add(axis, count, step);
  for (std::size_t k = next; k < pass.lengths.size(); ++k) {
    if (k != box.p.axis && k != box.q.axis) add(k, pass.lengths[k], 1);
  }
  // Repeats would widen the stretch of the result that a transposition writes at once.
  if (vectors && (!box.transposes || box.p.is_whole_axis || box.q.is_whole_axis))
    take_repeat(map, pass, box);
  return map;
}

}  // namespace pyck::fused
