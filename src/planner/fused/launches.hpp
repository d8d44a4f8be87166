// Each target's way to run a pass.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "planner/fused/fused_plan.hpp"
#include "planner/fused/reductions.hpp"

namespace pyck::fused {

class PassLaunch {
 public:
  virtual ~PassLaunch() = default;

  /// `arrays` are the lowest addresses.
  virtual pyck_status run(char* const* arrays, const ScalarValue* scalars,
                          const pyck_queue& queue) const = 0;
  virtual std::string describe() const = 0;
  virtual int64_t held_bytes() const = 0;

  /// As FusedPlan::describe_slow_paths, for what is particular to the target.
  virtual std::string describe_slow_paths() const { return {}; }

  /// The kernels that it wants, and where to put each.
  virtual std::vector<std::pair<KernelRequest, void**>> requests() { return {}; }
};

std::unique_ptr<PassLaunch> plan_cpu_pass(Pass pass, const std::vector<Placement>& placements,
                                          const Planner& planner);
std::unique_ptr<PassLaunch> plan_cuda_pass(Pass pass, const std::vector<Placement>& placements,
                                           const Planner& planner);

/// One launch for many passes that may run at once. `singly` has a launch for those that have one
/// which needs no compiler, and otherwise null.
std::unique_ptr<PassLaunch> plan_cuda_batch(std::span<const Pass> passes,
                                            std::vector<std::unique_ptr<PassLaunch>> singly,
                                            const std::vector<Placement>& placements,
                                            const Planner& planner);

/// Requires: Expression::is_scatter.
std::unique_ptr<PassLaunch> plan_scatter(const Expression& expression,
                                         const std::vector<Placement>& placements,
                                         const Planner& planner);

RowLimits find_cpu_row_limits(const Pass& pass);
RowLimits find_cuda_row_limits(const Pass& pass);

/// What divides every address of a Load or a Store, up to kMaxAlignment, ignoring the axes in
/// `skipped`.
inline int64_t alignment_of(const Value& access, const std::vector<Placement>& placements,
                            std::uint64_t skipped = 0) {
  std::uint64_t bits = placements[access.slot].lowest + access.form.base;
  for (std::size_t k = 0; k < access.form.strides.size(); ++k) {
    if ((skipped >> k & 1) == 0) bits |= access.form.strides[k];
  }
  return pyck::alignment_of(bits % kMaxAlignment);
}

}  // namespace pyck::fused
