#include "planner/gpu/fused/row_kernel.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "planner/fused/launches.hpp"
#include "planner/fused/stages.hpp"
#include "planner/gpu/fused/row_team.hpp"
#include "planner/gpu/fused/source.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using std::to_string;
using Kind = Value::Kind;

/// The axes of the digits: those of a position in a row, and then those of a row's number.
struct Digits {
  Digits(const Pass& pass, const RowTeam& team) {
    for (std::size_t k = 0; k < pass.lengths.size(); ++k) {
      if (pass.is_reduced(k)) axes.push_back(k);
    }
    row_rank = axes.size();
    if (team.tile_teams || team.first_kept < pass.lengths.size()) axes.push_back(team.first_kept);
    for (std::size_t k = 0; k < pass.lengths.size(); ++k) {
      if (!pass.is_reduced(k) && k != team.first_kept) axes.push_back(k);
    }
    room = row_rank + round_up(std::max<int64_t>(axes.size() - row_rank, 1), 4);
  }

  std::vector<std::size_t> axes;
  std::size_t row_rank, room;
};

/// How a block uses its shared memory: for its folds, and then for the stores that it stages.
struct SharedMemory {
  SharedMemory(const Pass& pass, const RowTeam& team, const std::vector<Placement>& placements)
      : pieces(pass.values.size()), starts(pass.values.size()) {
    for (const Value& value : pass.values) {
      if (value.kind == Kind::Reduce) bytes = std::max(bytes, value.bytes());
    }
    bytes *= team.threads / 32 * team.across * (pass.is_reduced(0) ? 1 : team.vector_items);
    if (!team.tile_teams) return;
    const std::size_t axis = std::bit_width(pass.reduced) - 1;
    const int64_t lanes = team.tile_lanes(pass);
    const Levels levels(pass);
    for (std::size_t v = 0; v < pass.values.size(); ++v) {
      const Value& store = pass.values[v];
      if (store.kind != Kind::Store || team.step_of(pass, store, placements) != ck::BoxStep::Any)
        continue;
      const int64_t item = store.bytes(), run = levels.is_row[v] ? 1 : team.run_items();
      int64_t piece = 1;
      if (store.form.strides[axis] == item) {
        // A warp's lanes put items in as many lines, which must not share the 128 bytes of banks.
        const int64_t widest =
            std::min<int64_t>({alignment_of(store, placements, std::uint64_t{1} << axis), 16,
                               128 / std::min<int64_t>(lanes, 32)});
        piece = std::gcd(std::max<int64_t>(widest / item, 1), std::gcd(run, pass.lengths[axis]));
      }
      const int64_t start = round_up(bytes, 16);
      const int64_t pitch = ck::GetCrossingPitch(team.tile_teams * run * item, piece * item);
      const int64_t end = start + lanes * team.vector_items * pitch;
      if (end > cuda::kMaxTileLdsBytes) continue;
      pieces[v] = piece, starts[v] = start, bytes = end;
    }
  }

  std::vector<int64_t> pieces, starts;  ///< for each value, as in ck::RowAccess
  int64_t bytes = 0;
};

KernelArgument argument_of(const Pass& pass, const RowTeam& team, const Digits& digits,
                           const std::vector<Placement>& placements, int64_t shared_bytes) {
  const auto step_of = [&](std::size_t axis) { return axis == 0 ? team.vector_items : 1; };
  const auto is_axis = [&](std::size_t k) {
    return k < digits.axes.size() && digits.axes[k] < pass.lengths.size();
  };
  std::vector<ck::BoxDigit> counts;
  int64_t rows = 1;
  for (std::size_t k = 0; k < digits.room; ++k) {
    const int64_t count = is_axis(k) ? pass.lengths[digits.axes[k]] / step_of(digits.axes[k]) : 1;
    int64_t steps = count;
    if (team.tile_teams && k == digits.row_rank) steps = ceil_div(count, team.tile_teams);
    if (team.tile_teams && k == digits.row_rank + 1 && !pass.is_reduced(0))
      steps = ceil_div(count, team.tile_lanes(pass));
    counts.push_back({count, ck::Divisor<ck::index_t>(static_cast<ck::index_t>(steps))});
    rows *= k < digits.row_rank ? 1 : steps;
  }
  const int64_t length = pass.count_row_items() / (pass.is_reduced(0) ? team.vector_items : 1);
  KernelArgument argument;
  argument.append(ck::RowGrid{static_cast<ck::index_t>(rows), static_cast<ck::index_t>(length),
                              static_cast<ck::index_t>(team.rounds),
                              static_cast<ck::index_t>(digits.axes.size() - digits.row_rank)});
  for (const ck::BoxDigit& digit : counts) argument.append(digit);
  for (const Value& value : pass.values) {
    if (!value.has_form()) continue;
    const auto& [base, strides] = value.form;
    argument.append(ck::BoxForm{base, strides[0], 0, 0, limit_of(value, placements), 0, 0});
    for (std::size_t k = 0; k < digits.room; ++k)
      argument.append(is_axis(k) ? strides[digits.axes[k]] * step_of(digits.axes[k]) : 0);
  }
  argument.finish(pass, placements,
                  {team.tile_teams ? rows : ceil_div(rows, team.threads / team.along), team.threads,
                   shared_bytes});
  return argument;
}

/// With few enough rows in each for 32 bits to count them.
void add_launches(Kernel& kernel, const Pass& pass, const RowTeam& team, const Digits& digits,
                  const std::vector<Placement>& placements, int64_t shared_bytes) {
  if (fits_32_bits(2 * (pass.count() / pass.count_row_items())))
    return kernel.launches.push_back(argument_of(pass, team, digits, placements, shared_bytes));
  const auto count_of = [&](std::size_t k) {
    return k < pass.lengths.size() ? pass.lengths[k] / (k == 0 ? team.vector_items : 1) : 1;
  };
  const std::size_t axis = *std::ranges::max_element(digits.axes.begin() + digits.row_rank,
                                                     digits.axes.end(), {}, count_of);
  const int64_t half = round_up(pass.lengths[axis] / 2, axis == 0 ? team.vector_items : 1);
  for (const auto& [begin, end] :
       {std::pair(int64_t{0}, half), std::pair(half, pass.lengths[axis])}) {
    Pass part = pass;
    part.narrow_axis(axis, begin, end - begin);
    add_launches(kernel, part, team, digits, placements, shared_bytes);
  }
}

/// The first phase that needs each value.
std::vector<int> find_first_phases(const Pass& pass, const Levels& levels) {
  std::vector<int> phases(pass.values.size(), levels.most);
  for (std::size_t v = phases.size(); v-- > 0;) {
    if (pass.values[v].kind == Kind::Reduce) phases[v] = levels.depth[v] - 1;
    for (const int operand : pass.values[v].operands)
      phases[operand] = std::min(phases[operand], phases[v]);
  }
  return phases;
}

ProgramText text_of(const Pass& pass, const RowTeam& team, const Digits& digits,
                    const std::vector<Placement>& placements, const SharedMemory& shared) {
  const Levels levels(pass);
  const std::vector<int> phases = find_first_phases(pass, levels);
  const Operands operands(pass);
  ProgramText text{"gridwise_row_program.hpp", "ck::GridwiseRowProgram", "Program::kThreads"};
  text.argument = "ck::RowArgument<" + to_string(digits.row_rank) + ", " +
                  to_string(digits.room - digits.row_rank) + ", " + to_string(pass.count_forms());
  text.constants =
      "kP = " + to_string(team.vector_items) + ", kK = " + to_string(team.vectors) +
      ", kVectorsAlongRows = " + to_string(pass.is_reduced(0)) +
      ", kAcross = " + to_string(team.across) + ", kAlong = " + to_string(team.along) +
      ", kInnerLanes = " + to_string(team.inner_lanes) +
      ", kTileTeams = " + to_string(team.tile_teams) +
      ", kIsResident = " + to_string(team.rounds == 1) + ", kPhases = " + to_string(levels.most) +
      ", kThreads = " + to_string(team.threads) + ", kMinBlocks = " + to_string(team.min_blocks);
  text.directions = team.vectors * (pass.is_reduced(0) ? team.vector_items : 1) > 2;
  text.reads.resize(pass.values.size());
  for (int v = 0, forms = 0; v < std::ssize(pass.values); ++v) {
    const Value& value = pass.values[v];
    const std::string type = info(value.type).engine_type, phase = to_string(phases[v]);
    text.shared_along.push_back(levels.is_row[v]);
    if (value.kind == Kind::Reduce) {
      text.reads[v] = "template Reduce<" + to_string(text.folds.size()) + ", " + phase + ">(";
      text.folds.push_back("ck::RowFold<" + type + ", array_wise::" + info(value.op).functor +
                           ", " + phase + ">");
    }
    if (!value.has_form()) continue;
    const std::string form = to_string(forms++);
    const bool is_checked =
        value.is_access() && !value.form.range(pass.lengths).within(limit_of(value, placements));
    const std::string use = is_checked         ? "ck::RowUse::Checked"
                            : levels.is_row[v] ? "ck::RowUse::Once"
                                               : "ck::RowUse::Each";
    if (!value.is_access()) {
      text.reads[v] = (value.kind == Kind::Index ? "template Index<" : "template IsValid<") + form +
                      ", " + use + ">()";
      continue;
    }
    text.reads[v] = "template Load<" + to_string(text.loads.size()) + ">()";
    (value.writes() ? text.stores : text.loads)
        .push_back("ck::RowAccess<" + type + ", " + position_in(operands.tensors, value.slot) +
                   ", " + form + ", " + name_of(team.step_of(pass, value, placements)) + ", " +
                   use + ", " + (levels.is_row[v] ? "0" : phase) + ", " +
                   to_string(shared.pieces[v]) + ", " + to_string(shared.starts[v]) + ">");
  }
  return text;
}

}  // namespace

Kernel make_row_kernel(const Pass& pass, const std::vector<Placement>& placements) {
  const RowTeam team = choose_team(pass, placements);
  const Digits digits(pass, team);
  const SharedMemory shared(pass, team, placements);
  Kernel kernel{write_program(pass, text_of(pass, team, digits, placements, shared)),
                {},
                "GridwiseRowProgram, compiled at run time, " + to_string(team.along) + " x " +
                    to_string(team.across) + " threads along and across rows, each with " +
                    to_string(team.vectors) + " vectors of " + to_string(team.vector_items) +
                    (team.rounds == 1 ? " items"
                                      : " items in each of " + to_string(team.rounds) + " rounds")};
  if (team.tile_teams) kernel.description += ", with stores through shared memory";
  add_launches(kernel, pass, team, digits, placements, shared.bytes);
  return kernel;
}

}  // namespace pyck::fused
