// The things that a link of a chain can do. `T` is the chunk's type, float or double.
//
// An unoptimised build calls the next link where others jump to it, so a chain must be short.
#pragma once

#include "ck/engine/cpu/chain_link.hpp"
#include "ck/engine/cpu/chunk.hpp"
#include "ck/engine/operations/arithmetic.hpp"
#include "ck/engine/operations/logic.hpp"
#include "ck/utility/elementary/functions.hpp"

namespace ck::links {

/// In place of an operand's type: it is one X, which serves for every item.
template <typename X>
struct Uniform {
  using Item = X;
};

/// Likewise: its slot holds floats that each serve a short row. See BlockSlot::spread_bits.
struct Spread {};

/// Likewise: its slot holds pairs of X, and it is the first (`Part` 0) or the second of each.
template <typename X, index_t Part>
struct OfPairs {
  using Item = X;
  static constexpr index_t kPart = Part;

  X pair[2];
};

namespace detail {

template <typename X>
inline constexpr bool is_of_pairs = false;
template <typename X, index_t Part>
inline constexpr bool is_of_pairs<OfPairs<X, Part>> = true;

template <typename X>
inline constexpr bool is_uniform = false;
template <typename X>
inline constexpr bool is_uniform<Uniform<X>> = true;

template <typename T, typename X, bool ToWrite = false>
void prefetch(const char* items) {
  constexpr index_t kLine = platform::kCacheLineBytes, kBytes = Chunk<T>::kItems * sizeof(X);
  static_for<0, math::max(kBytes, kLine), kLine>{}([&](auto line) {
    ToWrite ? platform::prefetch_to_write(items + line) : platform::prefetch_to_read(items + line);
  });
}

/// Gives a function from k to vector k of a link's operand.
template <typename T, typename X>
auto operand_of(const ChainLink& link, const SlotPositions& at) {
  if constexpr (is_uniform<X>) {
    using Item = typename X::Item;
    const auto vector = Chunk<T>::template Splat<Item>(link.ItemsAt<Item>(at));
    return [vector](index_t) { return vector; };
  } else if constexpr (is_same_v<X, Spread>) {
    // A chunk starts at the start of a row, or lies within one.
    const index_t bits = link.spread_bits;
    const char* const items = link.place->items + (at.in[link.span] >> bits) * sizeof(T);
    if (const long_index_t ahead = link.place->ahead) platform::prefetch_to_read(items + ahead);
    return [items, bits](index_t k) { return Chunk<T>::ReadSpread(items, bits, k); };
  } else {
    const char* const items = link.ItemsAt<X>(at);
    if (const long_index_t ahead = link.place->ahead) prefetch<T, X>(items + ahead);
    return [items](index_t k) {
      if constexpr (is_of_pairs<X>) {
        return Chunk<T>::template ReadOfPairs<typename X::Item, X::kPart>(items, k);
      } else {
        return Chunk<T>::template Read<X>(items, k);
      }
    };
  }
}

/// A functor's Of, on vectors. Without `MayBeNaN`, a must hold none.
template <typename Functor, bool MayBeNaN, typename Vector>
Vector combine(Vector a, Vector b) {
  namespace ops = tensor_operation::array_wise;
  if constexpr (is_same_v<Functor, ops::Add>) {
    return a + b;
  } else if constexpr (is_same_v<Functor, ops::Subtract>) {
    return a - b;
  } else if constexpr (is_same_v<Functor, ops::Multiply>) {
    return a * b;
  } else if constexpr (is_same_v<Functor, ops::Divide>) {
    return a / b;
  } else {
    static_assert(ck::detail::is_one_of<Functor, ops::Minimum, ops::Maximum>);
    const Vector extreme = platform::extreme_or_second<is_same_v<Functor, ops::Maximum>>(a, b);
    return MayBeNaN ? (a != a ? a : extreme) : extreme;
  }
}

}  // namespace detail

/// Sets the chunk to its operand, whose items are X.
template <typename T, typename X>
struct Load {
  static constexpr index_t kLinks = 1;

  static void Apply(Chunk<T>& chunk, const ChainLink* link, const SlotPositions& at) {
    const auto operand = detail::operand_of<T, X>(*link, at);
    chunk.ForEachVector([&](auto k) { chunk.vectors[k] = operand(k); });
  }
};

/// Sets the chunk to Functor(chunk, operand), or with the two swapped.
template <typename T, typename X, typename Functor, bool Swapped>
struct Combine {
  static constexpr index_t kLinks = 1;

  static void Apply(Chunk<T>& chunk, const ChainLink* link, const SlotPositions& at) {
    const auto operand = detail::operand_of<T, X>(*link, at);
    const auto combine_all = [&](auto may_be_nan) {
      chunk.ForEachVector([&](auto k) {
        auto& vector = chunk.vectors[k];
        vector = Swapped ? detail::combine<Functor, true>(operand(k), vector)
                         : detail::combine<Functor, may_be_nan>(vector, operand(k));
      });
    };
    namespace ops = tensor_operation::array_wise;
    // One test of the chunk costs less than one for each vector.
    if constexpr (ck::detail::is_one_of<Functor, ops::Minimum, ops::Maximum> && !Swapped) {
      if (__builtin_expect(!chunk.HasNaN(), true)) return combine_all(std::false_type{});
    }
    combine_all(std::true_type{});
  }
};

/// Keeps the chunk's items where a mask is true, or if Swapped where it is false, and takes the
/// others from its operand. The following link holds the mask, and is skipped.
template <typename T, typename X, bool Swapped>
struct Select {
  static constexpr index_t kLinks = 2;

  static void Apply(Chunk<T>& chunk, const ChainLink* link, const SlotPositions& at) {
    using Flag = std::make_signed_t<ck::detail::unsigned_t<T>>;
    const auto operand = detail::operand_of<T, X>(*link, at);
    const char* const mask = link[1].ItemsAt<uint8_t>(at);
    if (const long_index_t ahead = link[1].place->ahead) detail::prefetch<T, uint8_t>(mask + ahead);
    chunk.ForEachVector([&](auto k) {
      const auto is_false = platform::load_extended<Flag, uint8_t>(mask + k * chunk.kLanes) == 0;
      const auto held = chunk.vectors[k], other = operand(k);
      chunk.vectors[k] = is_false ? (Swapped ? held : other) : (Swapped ? other : held);
    });
  }
};

/// Functor is Negative, Absolute or Rint.
template <typename T, typename Functor>
struct Change {
  static constexpr index_t kLinks = 1;

  static void Apply(Chunk<T>& chunk, const ChainLink*, const SlotPositions&) {
    namespace ops = tensor_operation::array_wise;
    using Bits = ChainLink::Register;
    using Vector = typename Chunk<T>::Vector;
    const auto sign = Bits(-Vector{});
    chunk.ForEachVector([&](auto k) {
      Vector& vector = chunk.vectors[k];
      if constexpr (is_same_v<Functor, ops::Rint>) {
        vector = platform::round_to_even(vector);
      } else {
        vector =
            Vector(is_same_v<Functor, ops::Negative> ? Bits(vector) ^ sign : Bits(vector) & ~sign);
      }
    });
  }
};

enum class Then {
  GoOn,
  End,
  EndStreaming,  ///< Requires: the items are aligned to a vector.
};

/// Writes the chunk to its slot, as items of Y.
template <typename T, typename Y, Then Next>
struct Store {
  static constexpr index_t kLinks = Next == Then::GoOn;

  static void Apply(const Chunk<T>& chunk, const ChainLink* link, const SlotPositions& at) {
    char* const items = link->ItemsAt<Y>(at);
    if constexpr (Next == Then::EndStreaming) {
      chunk.template Write<Y>(items, platform::store_streaming);
    } else {
      if (const long_index_t ahead = link->place->ahead)
        detail::prefetch<T, Y, true>(items + ahead);
      chunk.template Write<Y>(items, [](char* to, auto bytes) { platform::store(to, bytes); });
    }
  }
};

/// The ChainLink::Function that applies an Action, and then goes on by its kLinks, if any.
template <typename T, typename Action, typename... Registers>
[[gnu::flatten]] void run(const ChainLink* link, const SlotPositions& at, Registers... registers) {
  Chunk<T> chunk{{typename Chunk<T>::Vector(registers)...}};
  Action::Apply(chunk, link, at);
  if constexpr (Action::kLinks > 0) {
    using R = ChainLink::Register;
    const auto& v = chunk.vectors;
    link += Action::kLinks;
    link->function(link, at, R(v[0]), R(v[1]), R(v[2]), R(v[3]), R(v[4]), R(v[5]), R(v[6]),
                   R(v[7]));
  }
}

}  // namespace ck::links
