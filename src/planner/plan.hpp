// The planner's interface: a problem goes in, a plan that can run many times comes out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "backends/backend.h"
#include "planner/problem.hpp"
#include "planner/weights.hpp"

namespace pyck {

/// An instance and its argument. It serves every problem with the same lengths, strides and
/// pointer alignment, and is immutable, so that several threads may run it at once.
struct Plan {
  static constexpr std::int32_t kNothingToDo = -1;

  const pyck_backend* backend = nullptr;
  std::int32_t instance = kNothingToDo;
  std::shared_ptr<const void> argument;
  std::string tiling;
  std::int64_t src_shift = 0;  ///< bytes from the problem's pointers to the instance's
  std::int64_t dst_shift = 0;
  std::int64_t bytes = 0;       ///< written by one run
  std::int64_t held_bytes = 0;  ///< about how much memory the plan itself takes

  /// Requires: source and destination share no byte.
  pyck_status run(const void* src, void* dst, const pyck_queue& queue) const noexcept {
    if (instance == kNothingToDo) return PYCK_OK;
    return backend->run(instance, argument.get(), static_cast<const char*>(src) + src_shift,
                        static_cast<char*>(dst) + dst_shift, &queue);
  }

  /// The name of the instance, and its tiles.
  std::string describe() const;
};

/// Plans for one device of one back end, and keeps the most recently used plans.
/// Not thread-safe: call it with the GIL held. A plan stays valid after its eviction.
class Planner {
 public:
  static constexpr std::size_t kCapacity = 512;
  static constexpr std::int64_t kMaxHeldBytes = 16 << 20;

  /// Throws std::runtime_error if the back end cannot describe the device.
  Planner(const pyck_backend* backend, std::int32_t device);
  ~Planner();

  /// Throws std::invalid_argument, showing the values, if a length is negative, if a size or an
  /// offset does not fit in 63 bits, or if the destination overlaps itself.
  std::shared_ptr<const Plan> plan(const CopyProblem& problem);

  const pyck_backend& backend() const noexcept;
  const pyck_machine& machine() const noexcept;
  std::span<const Weight> weights() const noexcept;  ///< of every planner for this target
  std::size_t cached_plans() const noexcept;
  void forget_plans() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pyck
