#include "planner/cpu/formulas.hpp"

#include <algorithm>

#include "planner/cpu/tuning.hpp"

namespace pyck::cpu {
namespace {

using fused::Pass, fused::Value;
using Term = ck::IndexTerm;

/// The values that an offset is computed from, in order, but for the constants that terms hold.
/// Nothing if there are too many, or if one has no term.
std::vector<int> sources_of(const Pass& pass, int offset,
                            const std::vector<fused::Placement>& placements) {
  std::vector<int> found{offset};
  for (std::size_t k = 0; k < found.size(); ++k) {
    const Value& value = pass.values[found[k]];
    if (found.size() > Term::kMaxTerms / 2) return {};
    if (value.kind == Value::Kind::Index || value.kind == Value::Kind::Constant) continue;
    if (value.kind == Value::Kind::Load && !placements[value.slot].is_per_tile &&
        value.form.range(pass.lengths).within(placements[value.slot].offsets))
      continue;
    if (value.kind != Value::Kind::Apply) return {};
    const bool is_by_constant =
        (value.op == Operation::Multiply || info(value.op).kinds == kIndex) &&
        pass.values[value.operands[1]].kind == Value::Kind::Constant;
    if (value.op != Operation::Add && !is_by_constant) return {};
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

std::vector<Term> formula_of(const Pass& pass, const std::vector<int>& sources, const Extents& tile,
                             TableStore& tables) {
  std::map<int, int> terms_of;
  const auto term_of = [&](int v) { return terms_of.at(v); };
  std::vector<Term> terms;
  for (const int v : sources) {
    const Value& value = pass.values[v];
    if (value.kind != Value::Kind::Apply) {
      terms.push_back(form_term(pass, value, tile, tables));
      if (value.kind == Value::Kind::Load)
        terms.push_back({Term::Kind::Load, static_cast<int>(terms.size()) - 1, 0, value.slot});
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
    terms_of[v] = terms.size() - 1;
  }
  return terms;
}

/// Judged by the first few runs of a row in the middle of the box.
bool has_long_runs(const std::vector<Term>& terms, const Pass& pass, const Extents& tile) {
  constexpr int kSampled = 8;
  const ck::IndexRuns runs({terms.data(), static_cast<int>(terms.size())},
                           pass.count() / count_of(tile) / 2, nullptr);
  int64_t column = 0, count = 0;
  for (; column < tile[0] && count < kSampled; ++count)
    column += runs.At(count_of(tile) / tile[0] / 2, column, tile[0] - column).length;
  return column >= count * kMinRunItems;
}

/// If an offset is a constant plus a multiple of an index, replaces it by that index.
OffsetRule as_lookup(const Pass& pass, int& offset) {
  const auto is = [](const Value& value, Operation op) {
    return value.kind == Value::Kind::Apply && value.op == op;
  };
  const Value& sum = pass.values[offset];
  if (!is(sum, Operation::Add)) return {};
  const Value &base = pass.values[sum.operands[0]], &product = pass.values[sum.operands[1]];
  if (base.kind != Value::Kind::Constant || !is(product, Operation::Multiply)) return {};
  // An index that is used is not negative, so its narrow bits serve as well.
  const Value& index = pass.values[product.operands[0]];
  const bool is_widened = is(index, Operation::Cast) &&
                          (info(pass.values[index.operands[0]].type).kind & kInteger) != 0;
  offset = is_widened ? index.operands[0] : product.operands[0];
  return {.base = base.number, .scale = pass.values[product.operands[1]].number};
}

}  // namespace

std::vector<OffsetRule> extract_offsets(Pass& pass, const Extents& tile,
                                        const std::vector<fused::Placement>& placements,
                                        TableStore& tables) {
  std::vector<OffsetRule> rules(pass.values.size());
  for (std::size_t v = 0; v < rules.size(); ++v) {
    Value& value = pass.values[v];
    if (value.kind != Value::Kind::Gather && value.kind != Value::Kind::Scatter) continue;
    const auto offset = value.operands.begin() + value.writes();
    const std::vector<int> sources = sources_of(pass, *offset, placements);
    TableStore trial;
    if (!sources.empty() && !tile.empty() && tile[0] >= kMinRunItems &&
        has_long_runs(formula_of(pass, sources, tile, trial), pass, tile)) {
      rules[v].formula = tables.keep(formula_of(pass, sources, tile, tables));
      value.operands.erase(offset);
    } else if (!value.writes()) {
      rules[v] = as_lookup(pass, *offset);
    }
  }
  const std::vector<int> numbers = pass.prune();
  std::vector<OffsetRule> kept;
  for (std::size_t v = 0; v < rules.size(); ++v) {
    if (numbers[v] >= 0) kept.push_back(rules[v]);
  }
  return kept;
}

}  // namespace pyck::cpu
