#include "planner/gpu/fused/row_team.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "planner/fused/launches.hpp"
#include "planner/fused/stages.hpp"
#include "planner/gpu/fused/kernel.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using namespace cuda;
using Kind = Value::Kind;

constexpr int64_t kWarp = 32, kSector = 32, kVector = 16;

int64_t power_above(int64_t x) { return std::bit_ceil<std::uint64_t>(std::max<int64_t>(x, 1)); }
int64_t power_below(int64_t x) { return std::bit_floor<std::uint64_t>(std::max<int64_t>(x, 1)); }

int64_t item_bytes(const Pass& pass) {
  return pass.largest_load() ? pass.largest_load()->bytes() : 4;
}

bool is_small(const Pass& pass) { return pass.count() * item_bytes(pass) <= kSmallJobBytes; }

bool rereads(const Pass& pass) {
  const auto is_compound = [](const Value& value) { return value.statistic != Statistic::Fold; };
  return !Levels(pass).is_single() || std::ranges::any_of(pass.values, is_compound);
}

/// The main store that is contiguous along an axis which is reduced where axis 0 is not, or the
/// other way round.
std::optional<std::size_t> find_crossing_axis(const Pass& pass, const Value*& store) {
  for (const Value* access : pass.main_accesses()) {
    const auto& strides = access->form.strides;
    const std::size_t axis = std::ranges::find(strides, access->bytes()) - strides.begin();
    if (axis == strides.size() || pass.is_reduced(axis) == pass.is_reduced(0) ||
        pass.count_distinct(access->form) < pass.count())
      continue;
    store = access;
    return axis;
  }
  return {};
}

int choose_vector(const Pass& pass, const std::vector<Placement>& placements) {
  const Value* const load = pass.largest_load();
  if (!load) return 1;
  int64_t narrowest = load->bytes(), widest = 1;
  for (const Value& value : pass.values) {
    if (pass.is_main(value) && value.form.strides[0] == value.bytes())
      narrowest = std::min(narrowest, value.bytes());
    // Across rows, each item has folds of its own.
    if (pass.is_main(value) || (value.kind == Kind::Reduce && !pass.is_reduced(0)))
      widest = std::max(widest, value.bytes());
  }
  RowTeam team;
  team.vector_items = std::min(kVector / narrowest, kMaxRowVectorBytes / widest);
  for (; team.vector_items > 1; team.vector_items /= 2) {
    if (pass.lengths[0] % team.vector_items == 0 &&
        team.step_of(pass, *load, placements) == ck::BoxStep::Item)
      break;
  }
  return team.vector_items;
}

/// The registers that the loads of one vector take.
int64_t count_words(const Pass& pass, int vector_items) {
  const Levels levels(pass);
  int64_t words = 0;
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    if (pass.values[v].kind == Kind::Load && !levels.is_row[v])
      words += ceil_div(vector_items * pass.values[v].bytes(), 4);
  }
  return words;
}

/// As many as keep enough loads in flight, fit in registers, and compile quickly.
int64_t count_most_vectors(const Pass& pass, int vector_items) {
  const Levels levels(pass);
  const int64_t words = count_words(pass, vector_items);
  int64_t bytes = 0, work = 1;
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const Value& value = pass.values[v];
    if (levels.is_row[v]) continue;
    work += work_of(value);
    if (value.kind == Kind::Load && pass.is_main(value)) bytes += vector_items * value.bytes();
  }
  return std::max<int64_t>(
      std::min<int64_t>({kRowBytesInFlight / std::max<int64_t>(bytes, 1),
                         kRowRegisters / std::max<int64_t>(words, 1),
                         kMaxThreadItems / vector_items, kMaxRowWork / (work * vector_items)}),
      1);
}

/// A main store that is contiguous along the last axis of a row, where the loads are along axis 0.
/// A row must have no third axis.
const Value* find_turned_store(const Pass& pass) {
  const std::uint64_t others = pass.reduced & ~std::uint64_t{1};
  if (!std::has_single_bit(others)) return nullptr;
  for (const Value* access : pass.main_accesses()) {
    if (access->writes() && access->form.strides[std::countr_zero(others)] == access->bytes())
      return access;
  }
  return nullptr;
}

/// The kept axis, other than 0, along which the store's next run is nearest.
std::size_t find_next_axis(const Pass& pass, const Value& store) {
  const auto& strides = store.form.strides;
  std::size_t next = strides.size();
  for (std::size_t k = 1; k < strides.size(); ++k) {
    if (!pass.is_reduced(k) &&
        (next == strides.size() || std::abs(strides[k]) < std::abs(strides[next])))
      next = k;
  }
  return next;
}

/// Completes a team that has its lanes. `length` is in positions.
void share_out_row(RowTeam& team, const Pass& pass, int64_t length, int64_t most_vectors,
                   int64_t least_threads) {
  team.threads = std::max(team.across * team.along, least_threads);
  team.rounds = ceil_div(length, team.along * most_vectors);
  team.vectors = team.rounds > 1 ? most_vectors : ceil_div(length, team.along);
  // A block that has a multiprocessor to itself cannot load while it computes.
  const bool is_light = team.vectors * count_words(pass, team.vector_items) <= kFewRowRegisters;
  const int64_t blocks = std::max<int64_t>(kResidentRowThreads / team.threads, 1);
  team.min_blocks =
      team.threads == kResidentRowThreads && is_light && pass.is_reduced(0) && item_bytes(pass) <= 4
          ? 2
          : blocks;
  const int rank = std::popcount(pass.reduced), first = std::countr_zero(pass.reduced);
  const int64_t inner = rank == 1 ? 1 : pass.lengths[first] / (first == 0 ? team.vector_items : 1);
  team.inner_lanes = rank <= 2 && team.along % inner == 0 ? inner : 0;
}

RowTeam choose_tile_across_rows(const Pass& pass, const Value& store, int most_items) {
  RowTeam team;
  const int64_t length = pass.count_row_items();
  const bool is_long = length * kLeastAcrossBytes > kFoldingThreads * kRowBytesInFlight;
  // Narrower vectors give a thread fewer rows, and so more items for the work on each.
  team.vector_items =
      std::clamp<int64_t>(kStagedVectorBytes / (1 + is_long) / item_bytes(pass), 1, most_items);
  const int64_t vector_bytes = team.vector_items * item_bytes(pass);
  const int64_t most_vectors = count_most_vectors(pass, team.vector_items);
  const int64_t wanted = power_above(ceil_div(length, most_vectors));
  const auto lanes_for = [&](int64_t bytes) {
    return std::clamp<int64_t>(bytes / vector_bytes, 1, kWarp);
  };
  team.across =
      std::clamp(kFoldingThreads / wanted, lanes_for(kSector), lanes_for(kLeastAcrossBytes));
  team.across = std::min(team.across, power_above(pass.lengths[0] / team.vector_items));
  team.along = std::min({wanted, kMaxRowThreads / 2 / team.across, power_below(length)});
  const int64_t threads = std::max(team.across * team.along, kRowThreads);
  const int64_t fitting = kMaxStagedBytes / (threads * team.vector_items * store.bytes());
  share_out_row(team, pass, length, std::clamp<int64_t>(fitting, 1, most_vectors), threads);
  team.first_kept = find_next_axis(pass, store);
  const int64_t next = team.first_kept < pass.lengths.size() ? pass.lengths[team.first_kept] : 1;
  team.tile_teams = std::min(team.threads / team.across / team.along, power_above(next));
  return team;
}

}  // namespace

ck::BoxStep RowTeam::step_of(const Pass& pass, const Value& access,
                             const std::vector<Placement>& placements) const {
  const int64_t stride = access.form.strides[0];
  if (stride == 0) return ck::BoxStep::Zero;
  const bool has_vectors =
      stride == access.bytes() &&
      alignment_of(access, placements, 1) >= std::min(kVector, vector_items * access.bytes()) &&
      access.form.range(pass.lengths).within(placements[access.slot].offsets);
  return has_vectors ? ck::BoxStep::Item : ck::BoxStep::Any;
}

int64_t RowTeam::tile_lanes(const Pass& pass) const {
  return pass.is_reduced(0) ? inner_lanes : threads / along / tile_teams;
}

RowTeam choose_team(const Pass& pass, const std::vector<Placement>& placements) {
  RowTeam team;
  team.vector_items = choose_vector(pass, placements);
  const bool along_rows = pass.is_reduced(0);
  const Value* const turned = find_turned_store(pass);
  if (turned && !along_rows) return choose_tile_across_rows(pass, *turned, team.vector_items);
  const int64_t length = pass.count_row_items() / (along_rows ? team.vector_items : 1);
  const int64_t most_vectors = count_most_vectors(pass, team.vector_items);
  const int64_t vector_bytes = team.vector_items * item_bytes(pass);
  const Value* store = nullptr;
  const auto crossing = find_crossing_axis(pass, store);
  team.first_kept = along_rows && crossing ? *crossing : std::countr_one(pass.reduced);

  // A small job, such as one of partial results, needs all the threads that it can get. A thread
  // with folds for each item of its vector needs the registers of a smaller block.
  const bool is_wide = is_small(pass) || !Levels(pass).is_single();
  const int64_t most_threads = !is_wide     ? kFoldingThreads
                               : along_rows ? kMaxRowThreads
                                            : kMaxRowThreads / 2;
  const int64_t wanted = power_above(ceil_div(length, most_vectors));
  int64_t least_along = 1;
  if (along_rows) {
    least_along = vector_bytes >= kVector || (Levels(pass).has_item_stores && !crossing)
                      ? kLeastRunBytes / vector_bytes
                      : 1;
    least_along = std::clamp<int64_t>(least_along, 1, kWarp / 2);
    if (length % least_along == least_along / 2 && vector_bytes >= kVector)
      least_along = std::max(least_along / 2, kSector / vector_bytes);  // Then no lane idles.
    if (crossing && !turned)
      team.across = (team.vector_items > 1 ? kCrossingBytes : kOddCrossingBytes) / store->bytes();
  } else if (crossing) {
    least_along = std::min(kWarp / 2, kCrossingBytes / store->bytes());
    team.across = std::max<int64_t>(kWarp / least_along, kSector / vector_bytes);
  } else {
    // Narrower runs, if they let a row stay in registers.
    const int64_t least = std::clamp<int64_t>(
        (is_small(pass) ? kSector : kLeastAcrossBytes) / vector_bytes, 1, kWarp);
    team.across = rereads(pass) || is_small(pass)
                      ? std::clamp(kFoldingThreads / wanted, least, kWarp)
                      : kWarp;
  }
  team.across = std::min({team.across, kWarp, power_above(pass.count() / pass.count_row_items())});
  // Every lane has a position in the row.
  team.along =
      std::min({std::max(wanted, least_along), most_threads / team.across, power_below(length)});
  share_out_row(team, pass, length, most_vectors, kRowThreads);
  if (turned && team.inner_lanes) {
    team.first_kept = find_next_axis(pass, *turned);
    team.tile_teams = team.threads / team.across / team.along;
  }
  return team;
}

RowLimits find_cuda_row_limits(const Pass& pass) {
  const Value* store = nullptr;
  const bool is_single = Levels(pass).is_single(),
             crosses = find_crossing_axis(pass, store).has_value();
  const int64_t bytes = std::max<int64_t>(item_bytes(pass), 2);
  if (!pass.is_reduced(0)) {
    const int64_t chunk = rereads(pass) ? kRereadChunkRows : kChunkRows;
    if (is_small(pass)) return {kSmallJobRows, kSmallJobRows};
    return {is_single ? 2 * chunk : kMaxRereadBytes / kLeastAcrossBytes, chunk};
  }
  const int64_t chunk = (rereads(pass) ? kRereadChunkBytes : kRowChunkBytes) / bytes;
  return {is_single && !is_small(pass) ? 2 * chunk : kMaxRereadBytes / bytes / (crosses ? 8 : 1),
          chunk};
}

}  // namespace pyck::fused
