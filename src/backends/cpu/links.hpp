// The links that the CPU's chains are made of: see ck/engine/cpu/chain_links.hpp.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "backends/operations.hpp"

namespace pyck::cpu {

struct Link {
  enum class Kind : std::uint8_t {
    Load,
    Apply,
    ApplySwapped,  ///< the chunk is the second of the operands that have its type
    Store,
    LastStore,
    LastStreamingStore,
  };

  /// How many of the chunk's items an item of its slot stands for.
  enum class Reach : std::uint8_t { One, ShortRow, All };

  constexpr bool operator==(const Link&) const = default;

  Kind kind;
  DataType chunk;
  DataType items;                  ///< of its slot
  Operation op = Operation::Cast;  ///< a Load's may be LowHalf or HighHalf, of pairs of `items`
  Reach reach = Reach::One;
};

template <typename Adder>
constexpr void list_links(Adder add) {
  using enum DataType;
  using enum Operation;
  using Kind = Link::Kind;
  using Reach = Link::Reach;
  const auto add_stores = [&](DataType chunk, DataType items, Operation op) {
    for (const Kind kind : {Kind::Store, Kind::LastStore, Kind::LastStreamingStore})
      add({kind, chunk, items, op});
  };
  for (const DataType chunk : {Float32, Float64}) {
    const auto add_operand = [&](DataType items, Reach reach) {
      add({Kind::Load, chunk, items, Cast, reach});
      for (const Operation op : {Add, Subtract, Multiply, Divide, Minimum, Maximum, Where}) {
        add({Kind::Apply, chunk, items, op, reach});
        if (op != Add && op != Multiply) add({Kind::ApplySwapped, chunk, items, op, reach});
      }
    };
    const auto add_float = [&](DataType items) {
      for (const Reach reach : {Reach::One, Reach::All}) add_operand(items, reach);
      add_stores(chunk, items, Cast);
    };
    for (const Operation op : {Negative, Absolute, Rint}) add({Kind::Apply, chunk, chunk, op});
    add_float(Float32);
    add_float(chunk == Float32 ? Float16 : Float64);
    if (chunk == Float32) add_float(BFloat16), add_operand(Float32, Reach::ShortRow);
  }
  for (const DataType items :
       {Int8, UInt8, Int16, UInt16, Float8E4M3FN, Float8E5M2, Float8E8M0FNU, Float4E2M1FN})
    add({Kind::Load, Float32, items});
  for (const DataType items : {Float32, Float16, BFloat16}) {
    for (const Operation half : {LowHalf, HighHalf}) add({Kind::Load, Float32, items, half});
  }
  for (const DataType items : {Int8, UInt8}) add_stores(Float32, items, Cast);
  for (const DataType items : {Float8E4M3FN, Float8E5M2, Float4E2M1FN})
    add_stores(Float32, items, SaturatingCast);
}

inline constexpr auto links = [] {
  constexpr int count = [] {
    int so_far = 0;
    list_links([&](Link) { ++so_far; });
    return so_far;
  }();
  std::array<Link, count> all{};
  list_links([next = all.begin()](Link link) mutable { *next++ = link; });
  return all;
}();

/// Its row in the list.
constexpr std::optional<std::int32_t> find_link(Link link) {
  const auto found = std::ranges::find(links, link);
  if (found == links.end()) return {};
  return found - links.begin();
}

}  // namespace pyck::cpu
