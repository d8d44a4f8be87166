// The planner's interface for fused jobs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "planner/fused/expression.hpp"
#include "planner/plan.hpp"

namespace pyck::fused {

/// CUDA source that a plan wants compiled, with the installed headers on the include path, as C++17
/// and without contraction to FMA. It is made of numbers and our own names, and holds no scalar, no
/// stride and no length but that of a very short inner axis.
///
/// It defines `extern "C" __global__ void pyck_kernel(Argument)`. For a host compiler it also
/// defines `extern "C" void pyck_emulate(const void* argument, int grid_size, int block_size, int
/// shared_bytes)`.
struct KernelRequest {
  std::string source;
  bool required;  ///< if not, a slower fixed instance serves until a kernel is supplied
};

/// One or more launches that each write a part of the outputs, and between them all of it once.
class FusedPlan {
 public:
  /// Throws std::invalid_argument if the job is past a limit or an output overlaps itself.
  /// Call it with the GIL held, as it uses `planner`.
  FusedPlan(const Expression& expression, Planner& planner);
  ~FusedPlan();

  /// A node that has to be computed first, by another plan; or -1. With one, this plan is empty.
  int refused_node() const;

  /// If this is not 0, `run` takes one more address: of that many bytes, aligned for any item.
  std::int64_t workspace_bytes() const;

  /// Empty on the CPU, and wherever the fixed instances serve well.
  const std::vector<KernelRequest>& kernel_requests() const;

  /// `kernel` is for the device runtime's `launch_kernel`. Call it before the plan is shared.
  void supply_kernel(std::size_t request, void* kernel);

  /// The output arrays that may overlap an input, other than element for element; the plan
  /// must not run on such addresses. Throws std::invalid_argument if two outputs may overlap.
  std::vector<int> outputs_needing_temporary(void* const* addresses) const;

  /// Thread-safe. Requires: every required kernel has been supplied.
  pyck_status run(void* const* addresses, const ScalarValue* scalars,
                  const pyck_queue& queue) const noexcept;

  /// A guide to a run's time: about how many bytes a copy would move in it, or fewer.
  std::int64_t work() const;

  /// About how much memory the plan itself takes.
  std::int64_t held_bytes() const;

  /// For people: each launch's axes, instance, tile, vector width and bytes moved.
  std::string describe(const std::vector<std::string>& array_names) const;

  /// For people: a line for each thing that keeps it from the speed of a copy, with the cause.
  std::string describe_slow_paths(const std::vector<std::string>& array_names) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pyck::fused
