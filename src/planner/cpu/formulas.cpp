#include "planner/cpu/formulas.hpp"

#include <algorithm>

#include "planner/cpu/tuning.hpp"

namespace pyck::cpu {
namespace {

using fused::Pass, fused::Value;
using Term = ck::IndexTerm;

/// The values that an offset is computed from, in order, but for the constants that terms hold.
/// Nothing if there are too many, or if one has no term.
std::vector<int> sources_of(const Pass& pass, int offset) {
  std::vector<int> found{offset};
  for (std::size_t k = 0; k < found.size(); ++k) {
    const Value& value = pass.values[found[k]];
    if (found.size() > Term::kMaxTerms) return {};
    if (value.kind != Value::Kind::Apply) continue;
    if (value.op == Operation::BitwiseXor) return {};
    for (int i = 0; i < (value.op == Operation::Add ? 2 : 1); ++i) {
      if (std::ranges::count(found, value.operands[i]) == 0) found.push_back(value.operands[i]);
    }
  }
  std::ranges::sort(found);
  return found;
}

Term form_term(const Pass& pass, const Value& value, const Extents& tile, TableStore& tables) {
  fused::LinearForm form = value.form;
  if (value.kind == Value::Kind::Constant) form = {value.number, Extents(tile.size())};
  Term term{.kind = Term::Kind::Form, .step = form.strides[0]};
  // Both tables count from their lowest value, and a row from its first.
  term.number = form.range(pass.lengths).low - std::min<int64_t>(term.step, 0) * (tile[0] - 1);
  Axes rows;
  for (std::size_t k = 0; k < tile.size(); ++k) {
    term.tiles.Append(pass.lengths[k], tile[k], {form.strides[k]});
    if (k > 0) rows.push_back({tile[k], form.strides[k], 0});
  }
  term.rows = tables.keep(offsets_of(rows, &Axis::src));
  return term;
}

std::vector<Term> formula_of(const Pass& pass, int offset, const Extents& tile,
                             TableStore& tables) {
  const std::vector<int> sources = sources_of(pass, offset);
  const auto term_of = [&](int v) -> int {
    return std::ranges::find(sources, v) - sources.begin();
  };
  std::vector<Term> terms;
  for (const int v : sources) {
    const Value& value = pass.values[v];
    if (value.kind != Value::Kind::Apply) {
      terms.push_back(form_term(pass, value, tile, tables));
    } else if (value.op == Operation::Add) {
      terms.push_back({Term::Kind::Add, term_of(value.operands[0]), term_of(value.operands[1])});
    } else {
      const auto kind = value.op == Operation::Multiply      ? Term::Kind::Multiply
                        : value.op == Operation::IndexDivide ? Term::Kind::Divide
                        : value.op == Operation::IndexClamp  ? Term::Kind::Clamp
                                                             : Term::Kind::Reflect;
      const int64_t number = pass.values[value.operands[1]].number;
      terms.push_back({kind, term_of(value.operands[0]), 0,
                       kind == Term::Kind::Multiply ? number : std::max<int64_t>(number, 1)});
    }
  }
  return terms;
}

/// Judged by the first few runs of a row in the middle of the box.
bool has_long_runs(const std::vector<Term>& terms, const Pass& pass, const Extents& tile) {
  constexpr int kSampled = 8;
  const ck::IndexRuns runs({terms.data(), static_cast<int>(terms.size())},
                           pass.count() / count_of(tile) / 2);
  int64_t column = 0, count = 0;
  for (; column < tile[0] && count < kSampled; ++count)
    column += runs.At(count_of(tile) / tile[0] / 2, column, tile[0] - column).length;
  return column >= count * kMinRunItems;
}

}  // namespace

std::vector<ck::Table<Term>> extract_formulas(Pass& pass, const Extents& tile, TableStore& tables) {
  std::vector<ck::Table<Term>> formulas;
  if (tile.empty() || tile[0] < kMinRunItems) return formulas;
  for (Value& value : pass.values) {
    if (value.kind != Value::Kind::Gather && value.kind != Value::Kind::Scatter) continue;
    const auto offset = value.operands.begin() + value.writes();
    std::vector<Term> terms = formula_of(pass, *offset, tile, tables);
    if (terms.empty() || !has_long_runs(terms, pass, tile)) continue;
    formulas.push_back(tables.keep(std::move(terms)));
    value.operands.erase(offset);
    value.number = formulas.size();
  }
  if (!formulas.empty()) pass.prune();
  return formulas;
}

}  // namespace pyck::cpu
