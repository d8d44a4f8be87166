// Arithmetic on indices, done once for each stretch of a row along which its result is linear.
#pragma once

#include "ck/engine/cpu/cache_tile_problem.hpp"
#include "ck/engine/operations/indices.hpp"
#include "ck/platform/memory.hpp"

namespace ck {

/// Item i of the run is `first + i * step`. With a length of 1, the step is 0.
struct IndexRun {
  long_index_t first;
  long_index_t step;
  long_index_t length;
};

/// One value of a formula for an offset. The last term is the offset.
struct IndexTerm {
  enum class Kind {
    Form,      ///< `number + tiles(tile) + rows[row] + step * column`
    Add,       ///< a + b
    Multiply,  ///< a * number
    Divide,    ///< IndexDivide(a, number), and likewise the rest
    Clamp,
    Reflect,
    Load,  ///< the index at offset a of tensor `number`
  };

  static constexpr index_t kMaxTerms = 64;

  Kind kind;
  index_t a = 0, b = 0;  ///< earlier terms
  long_index_t number = 0;
  long_index_t step = 0;
  StridedDigits<1, TileOrigins::kMaxRank, index_t, long_index_t> tiles = {};
  Table<long_index_t> rows = {};
};

/// Evaluates a formula within one tile.
class IndexRuns {
 public:
  /// Without tensors, each Load gives 0.
  IndexRuns(Table<IndexTerm> terms, index_t tile, char* const* tensors)
      : terms_(terms), tensors_(tensors) {
    for (index_t t = 0; t < terms.size; ++t) {
      if (terms[t].kind == IndexTerm::Kind::Form)
        origins_[t] = terms[t].number + terms[t].tiles(tile)[Number<0>{}];
    }
  }

  /// The run that starts at an item. Requires: the row has `most` >= 1 items from there on.
  IndexRun At(index_t row, index_t column, index_t most) const {
    IndexRun runs[IndexTerm::kMaxTerms], run{};
    for (index_t t = 0; t < terms_.size; ++t) {
      const IndexTerm& term = terms_[t];
      run = term.kind == IndexTerm::Kind::Form
                ? IndexRun{origins_[t] + term.rows[row] + term.step * column, term.step, most}
                : Apply(term, runs[term.a], runs[term.b]);
      if (run.length == 1) run.step = 0;
      runs[t] = run;
    }
    return run;
  }

 private:
  IndexRun Apply(const IndexTerm& term, const IndexRun& a, const IndexRun& b) const {
    const long_index_t n = term.number;
    switch (term.kind) {
      case IndexTerm::Kind::Add:
        return {a.first + b.first, a.step + b.step, math::min(a.length, b.length)};
      case IndexTerm::Kind::Load:
        return {tensors_ ? platform::load<long_index_t>(tensors_[n] + a.first) : 0, 0,
                a.step == 0 ? a.length : 1};
      case IndexTerm::Kind::Multiply:
        return {a.first * n, a.step * n, a.length};
      case IndexTerm::Kind::Divide: {
        const long_index_t quotient = a.first / n;
        if (a.step == 0) return {quotient, 0, a.length};
        if (math::max(a.step, -a.step) >= n && a.step % n == 0)
          return {quotient, a.step / n, a.length};
        return {quotient, 0, LengthWithin(a, quotient * n, quotient * n + n - 1)};
      }
      case IndexTerm::Kind::Clamp: {
        const long_index_t last = a.first + (a.length - 1) * a.step;
        if (a.first < 0) return {0, 0, LengthWithin(a, math::min(a.first, last), 0)};
        if (a.first >= n) return {n - 1, 0, LengthWithin(a, n - 1, math::max(a.first, last))};
        return {a.first, a.step, LengthWithin(a, 0, n - 1)};
      }
      default: {
        if (n == 1) return {0, 0, a.length};
        // It goes up and down by turns, for n - 1 places each time.
        const long_index_t turn = (a.first - (a.first < 0 ? n - 2 : 0)) / (n - 1);
        return {tensor_operation::array_wise::IndexReflect::Of(a.first, n),
                turn % 2 == 0 ? a.step : -a.step,
                LengthWithin(a, turn * (n - 1), (turn + 1) * (n - 1))};
      }
    }
  }

  /// How many of a run's items stay within [low, high], as its first does.
  static long_index_t LengthWithin(const IndexRun& run, long_index_t low, long_index_t high) {
    const long_index_t last = run.first + (run.length - 1) * run.step;
    if (low <= last && last <= high) return run.length;
    return ((run.step > 0 ? high : low) - run.first) / run.step + 1;
  }

  Table<IndexTerm> terms_;
  char* const* tensors_;
  long_index_t origins_[IndexTerm::kMaxTerms];
};

}  // namespace ck
