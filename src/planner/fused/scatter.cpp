// Plans an expression that is one ScatterAdd, on either target.
#include <algorithm>
#include <stdexcept>

#include "backends/device_runtime.h"
#include "ck/engine/operations/scatter_add.hpp"
#include "planner/cpu/tuning.hpp"
#include "planner/fused/launches.hpp"
#include "planner/gpu/fused/source.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

std::string source_for(DataType type) {
  return with_entry(std::string(R"(#include "ck/engine/operations/scatter_add.hpp"
#include "ck/platform/thread.hpp"

constexpr int kMostThreads = )") +
                    std::to_string(cuda::kScatterThreads) + R"(;

struct Program {
  using Argument = ck::ScatterAdd;
  static constexpr int kMinBlocks = 1;
};

struct Gridwise {
  CK_HOST_DEVICE static void Run(const ck::ScatterAdd& job, ck::long_index_t block) {
    const ck::long_index_t task = block * kMostThreads + ck::platform::thread_id();
    ck::platform::await_earlier_kernels();
    if (task < job.CountTasks()) job.Run<)" +
                    info(type).engine_type + ">(task);\n  }\n};\n\n");
}

class ScatterLaunch final : public PassLaunch {
 public:
  ScatterLaunch(const std::vector<Array>& arrays, const std::vector<Placement>& placements,
                const pyck_backend& backend)
      : backend_(backend), type_(arrays[0].type) {
    ck::ScatterAdd::Array* const own[] = {&job_.values, &job_.indices, &job_.sums};
    for (int slot = 0; slot < 3; ++slot) {
      shifts_[slot] = placements[slot].shift;
      for (int k = 0; k < 3; ++k)
        own[slot]->strides[k] = arrays[slot].lengths[k] > 1 ? arrays[slot].strides[k] : 0;
    }
    job_.outer = arrays[0].lengths[0], job_.count = arrays[0].lengths[1];
    job_.length = arrays[2].lengths[1], job_.columns = arrays[0].lengths[2];

    const int64_t item = info(type_).bytes;
    const bool has_rows = is_cpu() && job_.indices.strides[2] == 0 &&
                          job_.values.strides[2] == item && job_.sums.strides[2] == item;
    job_.columns_of_task = has_rows ? job_.columns : 1;
    // Each further part of the sums reads the indices again, which only long rows repay on a CPU.
    const int64_t parts = is_cpu() ? std::min(cpu::kScatterTasks / job_.outer,
                                              job_.columns_of_task / cpu::kScatterColumnsPerTask)
                                   : cuda::kScatterTasks / (job_.outer * job_.columns);
    job_.rows_of_task = ceil_div(job_.length, std::max<int64_t>(parts, 1));
    const int64_t most = std::numeric_limits<std::int32_t>::max();
    tasks_of_share_ = is_cpu()
                          ? std::max(ceil_div(job_.CountTasks(), most),
                                     cpu::kScatterItemsOfShare /
                                         ((job_.count + job_.rows_of_task) * job_.columns_of_task))
                          : cuda::kScatterThreads;
    if (ceil_div(job_.CountTasks(), tasks_of_share_) > most)
      throw std::invalid_argument("the gradient of this gather is too large for one CUDA kernel");
  }

  std::vector<std::pair<KernelRequest, void**>> requests() override {
    if (is_cpu()) return {};
    return {{{source_for(type_), true}, &compiled_}};
  }

  pyck_status run(char* const* arrays, const ScalarValue*, const pyck_queue& queue) const override {
    Bound bound{job_, this};
    bound.job.values.first = arrays[0] - shifts_[0];
    bound.job.indices.first = arrays[1] - shifts_[1];
    bound.job.sums.first = arrays[2] - shifts_[2];
    const int64_t shares = ceil_div(job_.CountTasks(), tasks_of_share_);
    if (is_cpu()) return backend_.share(shares, run_shares, &bound, &queue);
    return backend_.runtime->launch_kernel(queue.device, compiled_, shares, tasks_of_share_, 0,
                                           &bound.job, queue.stream);
  }

  std::string describe() const override { return "ScatterAdd"; }
  int64_t held_bytes() const override { return sizeof *this; }

 private:
  struct Bound {
    ck::ScatterAdd job;
    const ScatterLaunch* launch;
  };

  static void run_shares(void* context, std::int32_t begin, std::int32_t end) {
    const auto [job, launch] = *static_cast<const Bound*>(context);
    const int64_t last = std::min(end * launch->tasks_of_share_, job.CountTasks());
    for (int64_t task = begin * launch->tasks_of_share_; task < last; ++task)
      launch->type_ == DataType::Float32 ? job.Run<float>(task) : job.Run<double>(task);
  }

  bool is_cpu() const { return backend_.target == PYCK_TARGET_CPU; }

  const pyck_backend& backend_;
  const DataType type_;
  ck::ScatterAdd job_{};
  int64_t shifts_[3];
  int64_t tasks_of_share_;  // a block's, on a GPU
  void* compiled_ = nullptr;
};

}  // namespace

std::unique_ptr<PassLaunch> plan_scatter(const Expression& expression,
                                         const std::vector<Placement>& placements,
                                         const Planner& planner) {
  return std::make_unique<ScatterLaunch>(expression.arrays(), placements, planner.backend());
}

}  // namespace pyck::fused
