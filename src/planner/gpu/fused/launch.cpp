// Chooses a pass's kernel on the GPU: a fixed instance if one suits, and otherwise new source.
#include "backends/cuda/instances.hpp"
#include "backends/device_runtime.h"
#include "planner/fused/launches.hpp"
#include "planner/gpu/fused/box_kernel.hpp"
#include "planner/gpu/fused/tile_kernel.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

class CudaLaunch final : public PassLaunch {
 public:
  CudaLaunch(Pass pass, const std::vector<Placement>& placements, const Planner& planner)
      : backend_(planner.backend()) {
    const Box box = choose_box(pass, placements);
    fixed_ = find_fixed_kernel(pass, box, placements);
    if (fixed_ && (fixed_->is_best || pass.count() < cuda::kMinItemsToCompile)) return;
    if (!suits_boxes(pass, box)) generated_ = make_tile_kernel(pass, placements);
    if (!generated_) generated_ = make_box_kernel(pass, box, placements);
  }

  std::optional<KernelRequest> request() const override {
    if (!generated_) return {};
    return KernelRequest{generated_->source, !fixed_};
  }

  void supply(void* kernel) override { compiled_ = kernel; }

  pyck_status run(char* const* arrays, const ScalarValue* scalars,
                  const pyck_queue& queue) const override {
    const auto launch = [&](const void* argument, LaunchSize size) {
      return compiled_ ? backend_.runtime->launch_kernel(queue.device, compiled_, size.blocks,
                                                         size.threads, size.shared_bytes, argument,
                                                         queue.stream)
                       : backend_.run(cuda::instances.size() + fixed_->row, argument, nullptr,
                                      nullptr, &queue);
    };
    for (const KernelArgument& argument : (compiled_ ? *generated_ : fixed_->kernel).launches) {
      if (const pyck_status status = argument.bind(arrays, scalars, launch); status != PYCK_OK)
        return status;
    }
    return PYCK_OK;
  }

  std::string describe() const override { return best().description; }
  std::string describe_slow_paths() const override { return best().slow_paths; }

  int64_t held_bytes() const override {
    int64_t bytes = 2 * best().source.capacity();  // The plan's request holds the source too.
    for (const KernelArgument& argument : best().launches) bytes += argument.held_bytes();
    return bytes + (fixed_ && generated_ ? fixed_->kernel.launches[0].held_bytes() : 0);
  }

 private:
  const Kernel& best() const { return generated_ ? *generated_ : fixed_->kernel; }

  const pyck_backend& backend_;
  std::optional<FixedKernel> fixed_;
  std::optional<Kernel> generated_;
  void* compiled_ = nullptr;
};

}  // namespace

std::unique_ptr<PassLaunch> plan_cuda_pass(Pass pass, const std::vector<Placement>& placements,
                                           const Planner& planner) {
  return std::make_unique<CudaLaunch>(std::move(pass), placements, planner);
}

}  // namespace pyck::fused
