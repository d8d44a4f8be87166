// Chooses a pass's kernel on the GPU: a fixed instance if one suits, and otherwise new source.
#include <map>
#include <utility>

#include "backends/cuda/instances.hpp"
#include "backends/device_runtime.h"
#include "planner/fused/launches.hpp"
#include "planner/gpu/fused/box_kernel.hpp"
#include "planner/gpu/fused/row_kernel.hpp"
#include "planner/gpu/fused/source.hpp"
#include "planner/gpu/fused/tile_kernel.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

/// Requires: `choose_box` has ordered the pass.
Kernel generate(const Pass& pass, const Box& box, const std::vector<Placement>& placements) {
  if (!suits_boxes(pass, box, placements)) {
    if (auto kernel = make_tile_kernel(pass, placements)) return std::move(*kernel);
  }
  return make_box_kernel(pass, box, placements);
}

pyck_status launch(const pyck_backend& backend, void* kernel, const char* argument, LaunchSize size,
                   const pyck_queue& queue) {
  return backend.runtime->launch_kernel(queue.device, kernel, size.blocks, size.threads,
                                        size.shared_bytes, argument, queue.stream);
}

class CudaLaunch final : public PassLaunch {
 public:
  CudaLaunch(Pass pass, const std::vector<Placement>& placements, const Planner& planner)
      : backend_(planner.backend()) {
    if (pass.reduced) {
      generated_ = make_row_kernel(pass, placements);
      return;
    }
    const Box box = choose_box(pass, placements);
    fixed_ = find_fixed_kernel(pass, box, placements);
    if (fixed_ && (fixed_->is_best || pass.count() < cuda::kMinItemsToCompile)) return;
    generated_ = generate(pass, box, placements);
  }

  std::vector<std::pair<KernelRequest, void**>> requests() override {
    if (!generated_) return {};
    return {{{with_entry(generated_->program), !fixed_}, &compiled_}};
  }

  pyck_status run(char* const* arrays, const ScalarValue* scalars,
                  const pyck_queue& queue) const override {
    alignas(16) char bound[KernelArgument::kMaxBytes];
    for (const KernelArgument& argument : (compiled_ ? *generated_ : fixed_->kernel).launches) {
      argument.bind(bound, arrays, scalars);
      const pyck_status status =
          compiled_
              ? launch(backend_, compiled_, bound, argument.launch_size(), queue)
              : backend_.run(cuda::instances.size() + fixed_->row, bound, nullptr, nullptr, &queue);
      if (status != PYCK_OK) return status;
    }
    return PYCK_OK;
  }

  std::string describe() const override { return best().description; }
  std::string describe_slow_paths() const override { return best().slow_paths; }

  int64_t held_bytes() const override {
    int64_t bytes = 2 * best().program.capacity();  // The plan's request holds the source too.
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

/// Passes that share a program share launches too, as many at once as a kernel's parameters hold.
class BatchLaunch final : public PassLaunch {
 public:
  BatchLaunch(std::span<const Pass> passes, std::vector<std::unique_ptr<PassLaunch>> singly,
              const std::vector<Placement>& placements, const Planner& planner)
      : backend_(planner.backend()), count_(passes.size()) {
    for (std::size_t p = 0; p < passes.size(); ++p) {
      Pass pass = passes[p];
      Kernel kernel = pass.reduced ? make_row_kernel(pass, placements)
                                   : generate(pass, choose_box(pass, placements), placements);
      if (p == 0) description_ = kernel.description;
      Group& group = groups_[std::move(kernel.program)];
      for (KernelArgument& argument : kernel.launches)
        group.arguments.push_back(std::move(argument));
      group.is_required |= !singly[p];
      if (singly[p]) group.singly.push_back(std::move(singly[p]));
    }
  }

  std::vector<std::pair<KernelRequest, void**>> requests() override {
    std::vector<std::pair<KernelRequest, void**>> wanted;
    for (auto& [program, group] : groups_) {
      if (group.is_required || group.singly.size() >= cuda::kMinMovesToBatch)
        wanted.push_back(
            {{with_entry(program, group.batch()), group.is_required}, &group.compiled});
    }
    return wanted;
  }

  pyck_status run(char* const* arrays, const ScalarValue* scalars,
                  const pyck_queue& queue) const override {
    pyck_status status = PYCK_OK;
    for (const auto& [_, group] : groups_) {
      for (std::size_t k = 0; !group.compiled && k < group.singly.size() && status == PYCK_OK; ++k)
        status = group.singly[k]->run(arrays, scalars, queue);
      for (std::span<const KernelArgument> left = group.arguments;
           group.compiled && !left.empty() && status == PYCK_OK;)
        status = run_some(group, left, arrays, scalars, queue);
    }
    return status;
  }

  std::string describe() const override {
    return description_ + ", in batches, for each of " + std::to_string(count_) + " parts";
  }

  int64_t held_bytes() const override {
    int64_t bytes = 0;
    for (const auto& [program, group] : groups_) {
      bytes += 2 * program.capacity();
      for (const KernelArgument& argument : group.arguments) bytes += argument.held_bytes();
    }
    return bytes;
  }

 private:
  struct Group {
    /// 0 if a launch takes one argument.
    int batch() const {
      const std::size_t fitting =
          KernelArgument::kMaxBytes / (arguments[0].size() + sizeof(std::int32_t));
      return arguments.size() == 1 ? 0 : std::min<std::size_t>(fitting, cuda::kMaxBatch) / 2 * 2;
    }

    std::vector<KernelArgument> arguments;
    std::vector<std::unique_ptr<PassLaunch>> singly;
    bool is_required = false;
    void* compiled = nullptr;
  };

  /// Launches the first of those that are left, and drops them.
  pyck_status run_some(const Group& group, std::span<const KernelArgument>& left,
                       char* const* arrays, const ScalarValue* scalars,
                       const pyck_queue& queue) const {
    alignas(16) char bound[KernelArgument::kMaxBytes];
    const int batch = group.batch();
    char* next = bound + batch * sizeof(std::int32_t);
    LaunchSize size{0, 0};
    bool is_full = false;
    for (int k = 0; k < std::max(batch, 1); ++k) {
      const auto first_block = static_cast<std::int32_t>(size.blocks);
      if (k < batch) std::memcpy(bound + k * sizeof first_block, &first_block, sizeof first_block);
      is_full =
          is_full || left.empty() || !fits_32_bits(size.blocks + left[0].launch_size().blocks);
      if (is_full) continue;
      const auto [blocks, threads, shared_bytes] = left[0].launch_size();
      size = {size.blocks + blocks, std::max(size.threads, threads),
              std::max(size.shared_bytes, shared_bytes)};
      left[0].bind(std::exchange(next, next + left[0].size()), arrays, scalars);
      left = left.subspan(1);
    }
    return launch(backend_, group.compiled, bound, size, queue);
  }

  const pyck_backend& backend_;
  const std::size_t count_;
  std::string description_;
  std::map<std::string, Group> groups_;
};

}  // namespace

std::unique_ptr<PassLaunch> plan_cuda_batch(std::span<const Pass> passes,
                                            std::vector<std::unique_ptr<PassLaunch>> singly,
                                            const std::vector<Placement>& placements,
                                            const Planner& planner) {
  return std::make_unique<BatchLaunch>(passes, std::move(singly), placements, planner);
}

std::unique_ptr<PassLaunch> plan_cuda_pass(Pass pass, const std::vector<Placement>& placements,
                                           const Planner& planner) {
  return std::make_unique<CudaLaunch>(std::move(pass), placements, planner);
}

}  // namespace pyck::fused
