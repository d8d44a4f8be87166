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

/// As many as keep enough loads in flight, fit in registers, and compile quickly.
int64_t count_most_vectors(const Pass& pass, int vector_items) {
  const Levels levels(pass);
  int64_t bytes = 0, words = 0, work = 1;
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const Value& value = pass.values[v];
    if (levels.is_row[v]) continue;
    work += work_of(value);
    if (value.kind != Kind::Load) continue;
    bytes += pass.is_main(value) ? vector_items * value.bytes() : 0;
    words += ceil_div(vector_items * value.bytes(), 4);
  }
  return std::max<int64_t>(
      std::min<int64_t>({kRowBytesInFlight / std::max<int64_t>(bytes, 1),
                         kRowRegisters / std::max<int64_t>(words, 1),
                         kMaxThreadItems / vector_items, kMaxRowWork / (work * vector_items)}),
      1);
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

int64_t RowTeam::threads() const { return std::max<int64_t>(across * along, kRowThreads); }

RowTeam choose_team(const Pass& pass, const std::vector<Placement>& placements) {
  RowTeam team;
  team.vector_items = choose_vector(pass, placements);
  const bool along_rows = pass.is_reduced(0);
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
    if (crossing)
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
  team.rounds = ceil_div(length, team.along * most_vectors);
  team.vectors = team.rounds > 1 ? most_vectors : ceil_div(length, team.along);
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
