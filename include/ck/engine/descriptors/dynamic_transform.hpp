// A transform chosen at run time, at 64 bits. For the host only. Indices are mapped by the
// transform classes themselves: those of any arity by folding their two-dimensional form.
#pragma once

#include <cstddef>
#include <utility>

#include "ck/engine/descriptors/boundary_transforms.hpp"
#include "ck/engine/descriptors/index_range.hpp"
#include "ck/host_utility/list_to_string.hpp"
#include "ck/tensor_description/multi_index_transform_helper.hpp"

namespace ck {

// clang-format off
enum class TransformKind {
  PassThrough, Pad, LeftPad, RightPad, Embed, Merge, UnMerge, Freeze, Insert, Slice, Vectorize,
  Modulo, Xor, XorWithModulo, Clamp, Reflect
};
// clang-format on

class DynamicTransform {
  using Kind = TransformKind;

  /// Calls `f` with the transform class of a kind whose arity is fixed.
  template <typename F>
  auto Visit(F f) const {
    const long_index_t* p = parameters_.data();
    switch (kind_) {
      case Kind::Pad:
        return f(make_pad_transform(p[0], p[1], p[2]));
      case Kind::LeftPad:
        return f(make_left_pad_transform(p[0], p[1]));
      case Kind::RightPad:
        return f(make_right_pad_transform(p[0], p[1]));
      case Kind::Freeze:
        return f(make_freeze_transform(p[0]));
      case Kind::Insert:
        return f(make_insert_transform(p[0]));
      case Kind::Slice:
        return f(make_slice_transform(p[0], p[1], p[2]));
      case Kind::Vectorize:
        return f(make_vectorize_transform(p[0], p[1]));
      case Kind::Modulo:
        return f(make_modulo_transform(p[0], p[1]));
      case Kind::Xor:
        return f(make_xor_transform(Pair(p[0], p[1])));
      case Kind::XorWithModulo:
        return f(make_xor_with_modulo_transform(Pair(p[0], p[1])));
      case Kind::Clamp:
        return f(make_clamp_transform(p[0], p[1], p[2]));
      case Kind::Reflect:
        return f(make_reflect_transform(p[0], p[1], p[2]));
      default:
        return f(make_pass_through_transform(p[0]));
    }
  }

 public:
  /// `parameters` are the factory's numeric arguments, flattened in order. `skip_check` is that of
  /// the three pads. Throws std::invalid_argument if they are bad, or if a lower index overflows.
  DynamicTransform(TransformKind kind, DynamicIndex parameters, bool skip_check = false)
      : kind_(kind), parameters_(std::move(parameters)), skip_check_(skip_check) {
    try {
      CheckParameters();
      upper_lengths_ = FindUpperLengths();
      std::vector<IndexRange> upper;
      for (const long_index_t n : upper_lengths_) upper.push_back({0, n > 0 ? n - 1 : 0});
      GetLowerRanges(upper);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(ToString() + ": " + error.what());
    }
  }

  TransformKind GetKind() const { return kind_; }
  const DynamicIndex& GetParameters() const { return parameters_; }
  bool SkipsIsValidCheck() const { return skip_check_; }
  const DynamicIndex& GetUpperLengths() const { return upper_lengths_; }
  index_t GetNumOfUpperDimension() const { return static_cast<index_t>(upper_lengths_.size()); }

  index_t GetNumOfLowerDimension() const {
    if (kind_ == Kind::Merge || IsXor()) return static_cast<index_t>(parameters_.size());
    return kind_ == Kind::Insert ? 0 : 1;
  }

  /// The lengths that it was told lie below it. Empty for the kinds that are told none.
  DynamicIndex GetLowerLengths() const {
    if (kind_ == Kind::Merge || IsXor()) return parameters_;
    if (kind_ == Kind::UnMerge) return {detail::checked_product(parameters_)};
    if (Is(Kind::PassThrough, Kind::Slice) || IsPad() || IsBoundary()) return {parameters_[0]};
    return {};
  }

  bool IsLinearTransform() const {
    if (TakesLists()) return kind_ != Kind::Merge;
    return Visit([](const auto& transform) { return transform.IsLinearTransform(); });
  }

  /// Requires: nothing overflows. That holds inside the upper lengths, and wherever GetLowerRanges
  /// does not throw. `low` and `up` do not overlap.
  void CalculateLowerIndex(long_index_t* low, const long_index_t* up) const {
    const std::size_t rank = upper_lengths_.size();
    if (kind_ == Kind::Merge) {
      CalculateDigits(low, up[0]);
    } else if (TakesLists()) {
      Index<1> sum;
      for (std::size_t k = 0; k < rank; ++k) {
        const Index<2> next = Pair(sum[Number<0>{}], up[k]), lengths = Pair(1, parameters_[k]);
        if (kind_ == Kind::UnMerge) {
          make_unmerge_transform(lengths).CalculateLowerIndex(sum, next);
        } else {
          make_embed_transform(lengths, Pair(1, parameters_[rank + k]))
              .CalculateLowerIndex(sum, next);
        }
      }
      low[0] = sum[Number<0>{}];
    } else {
      Visit([&](const auto& transform) {
        using T = remove_cvref_t<decltype(transform)>;
        Index<T::GetNumOfLowerDimension()> result;
        transform.CalculateLowerIndex(result, Load<T::GetNumOfUpperDimension()>(up));
        static_for<0, T::GetNumOfLowerDimension(), 1>{}([&](auto k) { low[k.value] = result[k]; });
      });
    }
  }

  bool IsValidUpperIndexAlwaysMappedToValidLowerIndex() const { return !IsPad() || skip_check_; }

  bool IsValidUpperIndexMappedToValidLowerIndex(const long_index_t* up) const {
    return IsValidUpperIndexAlwaysMappedToValidLowerIndex() || Visit([&](const auto& pad) {
             return pad.IsValidUpperIndexMappedToValidLowerIndex(Load<1>(up));
           });
  }

  /// Bounds on the lower indices of a box of upper indices that is not empty, valid or not. They
  /// are exact for linear transforms. Throws std::invalid_argument if a lower index may overflow.
  std::vector<IndexRange> GetLowerRanges(const std::vector<IndexRange>& up) const {
    const DynamicIndex& p = parameters_;
    switch (kind_) {
      case Kind::Insert:
        return {};
      case Kind::Freeze:
        return {{p[0], p[0]}};
      case Kind::Pad:
      case Kind::LeftPad:
        return {detail::checked_add_scaled({-p[1], -p[1]}, up[0], 1)};
      case Kind::Slice:
        return {detail::checked_add_scaled({p[1], p[1]}, up[0], 1)};
      case Kind::Vectorize:
        return {detail::checked_add_scaled({0, 0}, up[0], p[0])};
      case Kind::Embed:
      case Kind::UnMerge:
        return {GetSumRange(up)};
      case Kind::Merge:
        return GetDigitRanges(up[0]);
      case Kind::Modulo:
        return {GetRemainderRange(up[0], p[0])};
      case Kind::Xor:
        return {up[0], GetXorRange(up[0], up[1])};
      case Kind::XorWithModulo:
        return {up[0], GetXorRange(GetRemainderRange(up[0], p[1]), up[1])};
      case Kind::Clamp:
      case Kind::Reflect:
        return {{0, p[0] - 1}};
      default:
        return up;
    }
  }

  /// As GetLowerRanges, for the valid indices only. A pad's range may come out empty.
  std::vector<IndexRange> GetValidLowerRanges(const std::vector<IndexRange>& up) const {
    std::vector<IndexRange> low = GetLowerRanges(up);
    if (IsValidUpperIndexAlwaysMappedToValidLowerIndex()) return low;
    if (kind_ != Kind::RightPad) low[0].first = std::max<long_index_t>(low[0].first, 0);
    if (kind_ != Kind::LeftPad) low[0].last = std::min(low[0].last, parameters_[0] - 1);
    return low;
  }

  /// The factory's name without "make_" and "_transform".
  const char* GetName() const { return GetSignature().name; }
  std::string ToString() const { return GetName() + detail::list_to_string(parameters_); }

  friend bool operator==(const DynamicTransform& a, const DynamicTransform& b) {
    return a.kind_ == b.kind_ && a.parameters_ == b.parameters_ && a.skip_check_ == b.skip_check_;
  }
  friend bool operator!=(const DynamicTransform& a, const DynamicTransform& b) { return !(a == b); }

 private:
  template <index_t N>
  using Index = MultiIndex<N, long_index_t>;

  struct Signature {
    const char* name;
    std::size_t count;  // of parameters; 0 for the kinds that take lists
  };

  Signature GetSignature() const {
    constexpr Signature kSignatures[] = {
        {"pass_through", 1}, {"pad", 3},     {"left_pad", 2}, {"right_pad", 2},       {"embed", 0},
        {"merge", 0},        {"unmerge", 0}, {"freeze", 1},   {"insert", 1},          {"slice", 3},
        {"vectorize", 2},    {"modulo", 2},  {"xor", 2},      {"xor_with_modulo", 2}, {"clamp", 3},
        {"reflect", 3}};
    const auto row = static_cast<std::size_t>(kind_);
    if (row >= std::size(kSignatures)) throw std::invalid_argument("unknown kind of transform");
    return kSignatures[row];
  }

  template <typename... Kinds>
  bool Is(Kinds... kinds) const {
    return ((kind_ == kinds) || ...);
  }
  bool IsPad() const { return Is(Kind::Pad, Kind::LeftPad, Kind::RightPad); }
  bool IsBoundary() const { return Is(Kind::Clamp, Kind::Reflect); }
  bool IsXor() const { return Is(Kind::Xor, Kind::XorWithModulo); }
  bool TakesLists() const { return Is(Kind::Embed, Kind::Merge, Kind::UnMerge); }

  static Index<2> Pair(long_index_t a, long_index_t b) { return Index<2>(a, b); }

  template <index_t N>
  static Index<N> Load([[maybe_unused]] const long_index_t* values) {
    Index<N> index;
    static_for<0, N, 1>{}([&](auto k) { index(k) = values[k.value]; });
    return index;
  }

  static void Require(bool holds, const char* rule) {
    if (!holds) throw std::invalid_argument(rule);
  }

  void CheckParameters() const {
    const DynamicIndex& p = parameters_;
    Require(TakesLists() || p.size() == GetSignature().count, "wrong number of parameters");
    Require(kind_ != Kind::Embed || p.size() % 2 == 0, "give one coefficient for each length");
    Require(kind_ != Kind::Merge || !p.empty(), "give at least one length");
    Require(IsPad() || !skip_check_, "only a pad has a check to skip");
    const std::size_t unsigned_count = kind_ == Kind::Embed ? p.size() / 2 : p.size();
    for (std::size_t k = 0; k < unsigned_count; ++k) {
      Require(p[k] >= 0,
              kind_ == Kind::Embed ? "no length may be negative" : "no parameter may be negative");
    }
    Require(kind_ != Kind::Slice || p[1] <= p[2], "the slice ends before it begins");
    Require(kind_ != Kind::Modulo || p[0] > 0, "the modulus is a divisor, and cannot be zero");
    Require(kind_ != Kind::XorWithModulo || p[1] > 0,
            "the second length is a divisor, and cannot be zero");
    Require(!IsBoundary() || p[0] > 0, "an empty dimension has no element to repeat");
    if (IsPad() || IsBoundary()) {
      long_index_t length = 0;
      for (const long_index_t part : p) length = detail::checked_add(length, part);
    }
    if (Is(Kind::Merge, Kind::UnMerge)) detail::checked_product(p);
  }

  DynamicIndex FindUpperLengths() const {
    const DynamicIndex& p = parameters_;
    if (kind_ == Kind::Embed) return DynamicIndex(p.data(), p.data() + p.size() / 2);
    if (kind_ == Kind::Merge) return {detail::checked_product(p)};
    if (kind_ == Kind::UnMerge) return p;
    return Visit([](const auto& transform) {
      return unpack([](auto... n) { return DynamicIndex{n...}; }, transform.GetUpperLengths());
    });
  }

  /// Follows the order of CalculateLowerIndex, so that its partial sums are checked too.
  IndexRange GetSumRange(const std::vector<IndexRange>& up) const {
    IndexRange sum{0, 0};
    for (std::size_t k = 0; k < up.size(); ++k) {
      sum = kind_ == Kind::Embed
                ? detail::checked_add_scaled(sum, up[k], parameters_[up.size() + k])
                : detail::checked_add_scaled(up[k], sum, parameters_[k]);
    }
    return sum;
  }

  void CalculateDigits(long_index_t* low, long_index_t up) const {
    low[0] = up;
    for (std::size_t k = parameters_.size() - 1; k > 0; --k) {
      Index<2> digits;
      make_merge_transform(Pair(1, parameters_[k])).CalculateLowerIndex(digits, Load<1>(low));
      low[0] = digits[Number<0>{}];
      low[k] = digits[Number<1>{}];
    }
  }

  /// Digits run between those of the two ends until one differs. Later ones take any value.
  std::vector<IndexRange> GetDigitRanges(IndexRange up) const {
    DynamicIndex first(parameters_.size()), last(parameters_.size());
    CalculateDigits(first.data(), up.first);
    CalculateDigits(last.data(), up.last);
    std::vector<IndexRange> digits;
    bool wraps = false;
    for (std::size_t k = 0; k < parameters_.size(); ++k) {
      digits.push_back(wraps ? IndexRange{0, std::max<long_index_t>(parameters_[k] - 1, 0)}
                             : IndexRange{first[k], last[k]});
      wraps = wraps || first[k] != last[k];
    }
    return digits;
  }

  static IndexRange GetRemainderRange(IndexRange up, long_index_t modulus) {
    if (up.first / modulus == up.last / modulus) return {up.first % modulus, up.last % modulus};
    return {up.first < 0 ? 1 - modulus : 0, modulus - 1};
  }

  /// The greatest xor is exact for two ranges that start at 0.
  static IndexRange GetXorRange(IndexRange a, IndexRange b) {
    const auto fill = [](long_index_t bits) {
      for (int shift = 1; shift < 64; shift *= 2) bits |= bits >> shift;
      return bits;
    };
    if (a.first >= 0 && b.first >= 0) return {0, a.last | b.last | fill(a.last & b.last) >> 1};
    const long_index_t mask = fill(std::max({a.last, b.last, ~a.first, ~b.first}));
    return {~mask, mask};
  }

  TransformKind kind_;
  DynamicIndex parameters_;
  bool skip_check_;
  DynamicIndex upper_lengths_;
};

}  // namespace ck
