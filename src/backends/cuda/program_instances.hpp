// The instances of GridwiseBoxProgram that need no compiler at run time. They follow `instances`.
//
// Each serves any layout, item by item, and is fast on the one that its row names. All take the
// argument that the planner would lay out for a generated program of the same shape.
#pragma once

#include <algorithm>
#include <array>

#include "backends/operations.hpp"

namespace pyck::cuda {

struct ProgramInstance {
  enum class Kind {
    Fill,   ///< stores a scalar; the types only give its size
    Scale,  ///< loads, multiplies by a scalar in `arithmetic_type(from)`, and casts
  };

  Kind kind;
  DataType from;
  DataType to;
  bool transposes;

  friend constexpr bool operator==(const ProgramInstance&, const ProgramInstance&) = default;
};

constexpr DataType arithmetic_type(DataType type) {
  return type == DataType::Float64 ? type : DataType::Float32;
}

inline constexpr std::array kFillTypes{DataType::UInt8, DataType::UInt16, DataType::UInt32,
                                       DataType::UInt64, DataType::Complex128};
inline constexpr std::array kScaleTypes{DataType::Float16, DataType::BFloat16, DataType::Float32,
                                        DataType::Float64};

inline constexpr auto program_instances = [] {
  using Kind = ProgramInstance::Kind;
  std::array<ProgramInstance, kFillTypes.size() + 2 * kScaleTypes.size() * kScaleTypes.size()>
      rows{};
  auto row = rows.begin();
  for (const DataType type : kFillTypes) *row++ = {Kind::Fill, type, type, false};
  for (const DataType from : kScaleTypes) {
    for (const DataType to : kScaleTypes) {
      for (const bool transposes : {false, true}) *row++ = {Kind::Scale, from, to, transposes};
    }
  }
  return rows;
}();

/// Fixed instances have room for the digits of any pass: it has at most 42 axes.
inline constexpr int kFixedProgramDigits = 50;

/// The items that a thread takes along an axis on which its accesses are contiguous. It writes
/// whole vectors, and reads at least one, but keeps at most four of either.
constexpr int items_along(int written_bytes, int read_bytes, int widest_bytes) {
  const int items = 16 / written_bytes * (read_bytes < written_bytes ? 2 : 1);
  return std::min(items, 64 / widest_bytes);
}

struct ProgramBox {
  int p, q;
};

constexpr ProgramBox box_of(const ProgramInstance& instance) {
  const int from = info(instance.from).bytes, to = info(instance.to).bytes;
  if (instance.transposes) return {16 / to, 16 / from};
  return {items_along(to, from, std::max(from, to)), 1};
}

/// Launches row `row` of `program_instances`.
void launch_program(int row, const void* argument, void* stream);

}  // namespace pyck::cuda
