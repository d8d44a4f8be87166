#include "planner/gpu/fused/row_kernel.hpp"

#include <algorithm>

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
    if (team.first_kept < pass.lengths.size()) axes.push_back(team.first_kept);
    for (std::size_t k = 0; k < pass.lengths.size(); ++k) {
      if (!pass.is_reduced(k) && k != team.first_kept) axes.push_back(k);
    }
    room = row_rank + round_up(std::max<int64_t>(axes.size() - row_rank, 1), 4);
  }

  std::vector<std::size_t> axes;
  std::size_t row_rank, room;
};

KernelArgument argument_of(const Pass& pass, const RowTeam& team, const Digits& digits,
                           const std::vector<Placement>& placements) {
  const auto step_of = [&](std::size_t axis) { return axis == 0 ? team.vector_items : 1; };
  const int64_t length = pass.count_row_items() / (pass.is_reduced(0) ? team.vector_items : 1);
  const int64_t rows = pass.count() / team.vector_items / length;
  KernelArgument argument;
  argument.append(ck::RowGrid{static_cast<ck::index_t>(rows), static_cast<ck::index_t>(length),
                              static_cast<ck::index_t>(team.rounds),
                              static_cast<ck::index_t>(digits.axes.size() - digits.row_rank)});
  for (std::size_t k = 0; k < digits.room; ++k) {
    const int64_t count =
        k < digits.axes.size() ? pass.lengths[digits.axes[k]] / step_of(digits.axes[k]) : 1;
    argument.append(ck::BoxDigit{count, ck::Divisor<ck::index_t>(static_cast<ck::index_t>(count))});
  }
  int64_t widest_fold = 0;
  for (const Value& value : pass.values) {
    if (value.kind == Kind::Reduce) widest_fold = std::max(widest_fold, value.bytes());
    if (!value.has_form()) continue;
    const auto& [base, strides] = value.form;
    argument.append(ck::BoxForm{base, strides[0], 0, 0, limit_of(value, placements), 0, 0});
    for (std::size_t k = 0; k < digits.room; ++k)
      argument.append(k < digits.axes.size() ? strides[digits.axes[k]] * step_of(digits.axes[k])
                                             : 0);
  }
  const int64_t threads = team.threads(), folds = pass.is_reduced(0) ? 1 : team.vector_items;
  argument.finish(pass, placements,
                  {ceil_div(rows, threads / team.along), threads,
                   threads / 32 * team.across * folds * widest_fold});
  return argument;
}

/// With few enough rows in each for 32 bits to count them.
void add_launches(Kernel& kernel, const Pass& pass, const RowTeam& team, const Digits& digits,
                  const std::vector<Placement>& placements) {
  if (fits_32_bits(2 * (pass.count() / pass.count_row_items())))
    return kernel.launches.push_back(argument_of(pass, team, digits, placements));
  const std::size_t axis = *std::max_element(
      digits.axes.begin() + digits.row_rank, digits.axes.end(), [&](std::size_t x, std::size_t y) {
        return pass.lengths[x] / (x == 0 ? team.vector_items : 1) <
               pass.lengths[y] / (y == 0 ? team.vector_items : 1);
      });
  const int64_t half = round_up(pass.lengths[axis] / 2, axis == 0 ? team.vector_items : 1);
  for (const auto& [begin, end] :
       {std::pair(int64_t{0}, half), std::pair(half, pass.lengths[axis])}) {
    Pass part = pass;
    part.narrow_axis(axis, begin, end - begin);
    add_launches(kernel, part, team, digits, placements);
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
                    const std::vector<Placement>& placements) {
  const Levels levels(pass);
  const std::vector<int> phases = find_first_phases(pass, levels);
  const Operands operands(pass);
  const int64_t most_threads = team.threads();
  ProgramText text{"gridwise_row_program.hpp", "ck::GridwiseRowProgram", "Program::kThreads"};
  text.argument = "ck::RowArgument<" + to_string(digits.row_rank) + ", " +
                  to_string(digits.room - digits.row_rank) + ", " + to_string(pass.count_forms());
  text.constants =
      "kP = " + to_string(team.vector_items) + ", kK = " + to_string(team.vectors) +
      ", kVectorsAlongRows = " + to_string(pass.is_reduced(0)) +
      ", kAcross = " + to_string(team.across) + ", kAlong = " + to_string(team.along) +
      ", kIsResident = " + to_string(team.rounds == 1) + ", kPhases = " + to_string(levels.most) +
      ", kThreads = " + to_string(most_threads) +
      ", kMinBlocks = " + to_string(std::max<int64_t>(cuda::kResidentRowThreads / most_threads, 1));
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
                   use + ", " + (levels.is_row[v] ? "0" : phase) + ">");
  }
  return text;
}

}  // namespace

Kernel make_row_kernel(const Pass& pass, const std::vector<Placement>& placements) {
  const RowTeam team = choose_team(pass, placements);
  const Digits digits(pass, team);
  Kernel kernel{write_program(pass, text_of(pass, team, digits, placements)),
                {},
                "GridwiseRowProgram, compiled at run time, " + to_string(team.along) + " x " +
                    to_string(team.across) + " threads along and across rows, each with " +
                    to_string(team.vectors) + " vectors of " + to_string(team.vector_items) +
                    (team.rounds == 1 ? " items"
                                      : " items in each of " + to_string(team.rounds) + " rounds")};
  add_launches(kernel, pass, team, digits, placements);
  return kernel;
}

}  // namespace pyck::fused
