// A tile distribution encoding as a plain value, and all that follows from one. The templates call
// these functions at compile time, on lists of a fixed capacity; Python calls them on vectors.
#pragma once

#include "ck_tile/core/config.hpp"

namespace ck_tile::detail {

/// Lists with as much of std::vector as an encoding needs, for use in constant expressions.
template <index_t Capacity>
struct BoundedLists {
  template <typename T>
  class List {
   public:
    CK_HOST_DEVICE constexpr index_t size() const { return size_; }
    CK_HOST_DEVICE constexpr const T& operator[](index_t i) const { return entries_[i]; }
    CK_HOST_DEVICE constexpr T& operator[](index_t i) { return entries_[i]; }
    CK_HOST_DEVICE constexpr const T& back() const { return entries_[size_ - 1]; }
    CK_HOST_DEVICE constexpr T& back() { return entries_[size_ - 1]; }
    CK_HOST_DEVICE constexpr void push_back(const T& entry) { entries_[size_++] = entry; }

   private:
    T entries_[Capacity]{};
    index_t size_ = 0;
  };
};

template <typename List>
CK_HOST_DEVICE constexpr index_t count(const List& list) {
  return static_cast<index_t>(list.size());
}

template <typename List, typename... Entries>
CK_HOST_DEVICE constexpr List list_of(const Entries&... entries) {
  List list{};
  (list.push_back(entries), ...);
  return list;
}

/// Names a factor. Major 0 is R, and major i + 1 the H of dimension i; minor is the place there.
struct Factor {
  CK_HOST_DEVICE constexpr bool operator==(const Factor& other) const {
    return major == other.major && minor == other.minor;
  }

  index_t major = 0;
  index_t minor = 0;
};

/// One term of the map from (P, Y) to X: a factor's digit is read from the index that owns it, and
/// counts `weight` times in the factor's dimension.
struct Term {
  CK_HOST_DEVICE constexpr index_t DigitOf(index_t owner_value) const {
    // Unsigned, a power of two costs one shift or mask.
    using ck::uint32_t;
    return static_cast<index_t>(static_cast<uint32_t>(owner_value) /
                                static_cast<uint32_t>(divisor) % static_cast<uint32_t>(length));
  }

  /// Adds this term to `x`. The digits of R add to no dimension.
  template <typename PsYs, typename X>
  CK_HOST_DEVICE constexpr void AddTo(X& x, const PsYs& ps_ys) const {
    if (factor.major != 0) x[factor.major - 1] += DigitOf(ps_ys[owner]) * weight;
  }

  template <typename Ps, typename Rs>
  CK_HOST_DEVICE constexpr void SetReplica(Rs& rs, const Ps& ps) const {
    if (factor.major == 0) rs[factor.minor] = DigitOf(ps[owner]);
  }

  Factor factor;
  index_t owner = 0;  // among the P's followed by the Y's
  index_t divisor = 1;
  index_t length = 1;
  index_t weight = 1;
};

/// The first thing found wrong with an encoding, and the factor where it was found.
struct Flaw {
  enum Kind { kNone, kNotPositive, kNoSuchFactor, kYOwnsR, kOwnedTwice, kUnowned, kTooLarge };

  Kind kind = kNone;
  Factor factor;
};

template <typename Lists>
struct EncodingValue {
  template <typename T>
  using List = typename Lists::template List<T>;
  using Lengths = List<index_t>;
  using Factors = List<Factor>;

  List<Lengths> lengths;  // by major: R, and then each H
  List<Factors> ps;
  Factors ys;

  CK_HOST_DEVICE constexpr index_t NDimX() const { return count(lengths) - 1; }

  /// How many factors have this major; none if there is no such major.
  CK_HOST_DEVICE constexpr index_t CountOf(index_t major) const {
    return 0 <= major && major < count(lengths) ? count(lengths[major]) : 0;
  }

  CK_HOST_DEVICE constexpr bool Has(Factor factor) const {
    return 0 <= factor.minor && factor.minor < CountOf(factor.major);
  }

  /// The factors of P number k; past the last P, those of the Y's.
  CK_HOST_DEVICE constexpr const Factors& OwnedBy(index_t k) const {
    return k < count(ps) ? ps[k] : ys;
  }

  /// A well-formed encoding gives each factor one owner; a factor of 1 needs none.
  CK_HOST_DEVICE constexpr Flaw FindFlaw() const {
    for (index_t k = 0; k <= count(ps); ++k) {
      const Factors& owned = OwnedBy(k);
      for (index_t i = 0; i < count(owned); ++i) {
        if (!Has(owned[i])) return {Flaw::kNoSuchFactor, owned[i]};
        if (k == count(ps) && owned[i].major == 0) return {Flaw::kYOwnsR, owned[i]};
      }
    }
    long_index_t product = 1;
    for (index_t major = 0; major < count(lengths); ++major) {
      for (index_t minor = 0; minor < CountOf(major); ++minor) {
        const Factor factor{major, minor};
        const index_t owners = CountOwners(factor);
        if (LengthOf(factor) < 1) return {Flaw::kNotPositive, factor};
        if (owners > 1) return {Flaw::kOwnedTwice, factor};
        if (owners == 0 && LengthOf(factor) != 1) return {Flaw::kUnowned, factor};
        if ((product *= LengthOf(factor)) > 0x7fffffff) return {Flaw::kTooLarge, factor};
      }
    }
    return {};
  }

  // The rest require a well-formed encoding.

  CK_HOST_DEVICE constexpr index_t LengthOf(Factor factor) const {
    return lengths[factor.major][factor.minor];
  }

  /// The product of the factors from position `first` on.
  CK_HOST_DEVICE constexpr index_t LengthOf(const Factors& factors, index_t first = 0) const {
    index_t product = 1;
    for (index_t i = first; i < count(factors); ++i) product *= LengthOf(factors[i]);
    return product;
  }

  /// The product of the factors that follow this one in its dimension.
  CK_HOST_DEVICE constexpr index_t WeightOf(Factor factor) const {
    index_t product = 1;
    while (++factor.minor < CountOf(factor.major)) product *= LengthOf(factor);
    return product;
  }

  CK_HOST_DEVICE constexpr index_t LengthOfX(index_t dim) const { return WeightOf({dim + 1, -1}); }

  /// X at (P, Y) is the sum of these.
  CK_HOST_DEVICE constexpr List<Term> Terms() const {
    List<Term> terms{};
    for (index_t k = 0; k < count(ps); ++k) {
      for (index_t i = 0; i < count(ps[k]); ++i) {
        terms.push_back(
            {ps[k][i], k, LengthOf(ps[k], i + 1), LengthOf(ps[k][i]), WeightOf(ps[k][i])});
      }
    }
    for (index_t k = 0; k < count(ys); ++k) {
      terms.push_back({ys[k], count(ps) + k, 1, LengthOf(ys[k]), WeightOf(ys[k])});
    }
    return terms;
  }

  /// Reads Y number k from a register's offset, which is the row-major rank of the Y's.
  CK_HOST_DEVICE constexpr Term RegisterDigit(index_t k) const {
    return {ys[k], count(ps) + k, LengthOf(ys, k + 1), LengthOf(ys[k])};
  }

  /// Registers come in runs of this many that hold neighbours along the last dimension.
  CK_HOST_DEVICE constexpr index_t RunLength() const {
    index_t run = 1;
    for (index_t k = count(ys) - 1; k >= 0; --k) {
      if (LengthOf(ys[k]) == 1) continue;
      if (ys[k].major != NDimX() || WeightOf(ys[k]) != run) break;
      run *= LengthOf(ys[k]);
    }
    return run;
  }

 private:
  CK_HOST_DEVICE constexpr index_t CountOwners(Factor factor) const {
    index_t owners = 0;
    for (index_t k = 0; k <= count(ps); ++k) {
      const Factors& owned = OwnedBy(k);
      for (index_t i = 0; i < count(owned); ++i) owners += owned[i] == factor ? 1 : 0;
    }
    return owners;
  }
};

/// Puts the factors of `inner` after those of `outer`, major by major, and gives `inner`'s owners
/// the new names of their factors. Requires: equal NDimX.
template <typename Lists>
CK_HOST_DEVICE constexpr void nest_factors(EncodingValue<Lists>& outer,
                                           EncodingValue<Lists>& inner) {
  for (index_t k = 0; k <= count(inner.ps); ++k) {
    auto& owned = k < count(inner.ps) ? inner.ps[k] : inner.ys;
    for (index_t i = 0; i < count(owned); ++i) owned[i].minor += outer.CountOf(owned[i].major);
  }
  for (index_t major = 0; major < count(inner.lengths); ++major) {
    for (index_t minor = 0; minor < inner.CountOf(major); ++minor) {
      outer.lengths[major].push_back(inner.lengths[major][minor]);
    }
  }
}

/// Each list of the result is `outer`'s followed by `inner`'s. Requires: equal NDimX.
template <typename Lists>
CK_HOST_DEVICE constexpr EncodingValue<Lists> embed(EncodingValue<Lists> outer,
                                                    EncodingValue<Lists> inner) {
  nest_factors(outer, inner);
  for (index_t k = 0; k < count(inner.ps); ++k) outer.ps.push_back(inner.ps[k]);
  for (index_t k = 0; k < count(inner.ys); ++k) outer.ys.push_back(inner.ys[k]);
  return outer;
}

}  // namespace ck_tile::detail
