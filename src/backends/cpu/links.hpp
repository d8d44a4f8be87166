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

  constexpr bool operator==(const Link&) const = default;

  Kind kind;
  DataType chunk;
  DataType items;  ///< of its slot
  Operation op = Operation::Cast;
  bool is_uniform = false;  ///< the first item of its slot stands for them all
};

template <typename Adder>
constexpr void list_links(Adder add) {
  using enum DataType;
  using enum Operation;
  using Kind = Link::Kind;
  for (const DataType chunk : {Float32, Float64}) {
    const auto add_operand = [&](DataType items, bool is_uniform) {
      add({Kind::Load, chunk, items, Cast, is_uniform});
      for (const Operation op : {Add, Subtract, Multiply, Divide, Minimum, Maximum, Where}) {
        add({Kind::Apply, chunk, items, op, is_uniform});
        if (op != Add && op != Multiply) add({Kind::ApplySwapped, chunk, items, op, is_uniform});
      }
    };
    const auto add_float = [&](DataType items) {
      for (const bool is_uniform : {false, true}) add_operand(items, is_uniform);
      for (const Kind kind : {Kind::Store, Kind::LastStore, Kind::LastStreamingStore})
        add({kind, chunk, items});
    };
    for (const Operation op : {Negative, Absolute}) add({Kind::Apply, chunk, chunk, op});
    add_float(Float32);
    add_float(chunk == Float32 ? Float16 : Float64);
    if (chunk == Float32) add_float(BFloat16);
  }
  for (const DataType items : {Int8, UInt8, Int16, UInt16, Float8E4M3FN, Float8E5M2})
    add({Kind::Load, Float32, items});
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
