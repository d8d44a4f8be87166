// Each target's choice of an instance and its argument.
#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include "backends/backend.h"
#include "planner/cpu/tuning.hpp"
#include "planner/layout.hpp"

namespace pyck {

struct Launch {
  std::int32_t instance;
  std::shared_ptr<const void> argument;
  int64_t table_bytes = 0;  ///< that the argument points to
  std::string tiling = {};  ///< for people; it tells apart the plans for one layout and instance
};

/// The most bytes that a plan can move: tiles are counted in 31 bits.
inline constexpr int64_t kMaxBytes = int64_t{1} << 42;

namespace cpu {
constexpr std::int32_t useful_threads(int64_t bytes) {
  return std::clamp<int64_t>(bytes / kBytesPerThread, 1, 1 << 16);
}

Launch plan(const Layout& layout, const pyck_machine& machine);
std::string describe(std::int32_t instance);
}  // namespace cpu

namespace cuda {
Launch plan(const Layout& layout, const pyck_machine& machine);
std::string describe(std::int32_t instance);
}  // namespace cuda

}  // namespace pyck
