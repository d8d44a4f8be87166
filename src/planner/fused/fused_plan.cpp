#include "planner/fused/fused_plan.hpp"

#include <algorithm>
#include <functional>

#include "planner/fused/hazards.hpp"
#include "planner/fused/launches.hpp"
#include "planner/fused/lowering.hpp"
#include "planner/fused/pairs.hpp"
#include "planner/room.hpp"
#include "planner/text.hpp"

namespace pyck::fused {
namespace {

std::vector<Placement> place(const std::vector<Array>& arrays) {
  std::vector<Placement> placements;
  for (const Array& array : arrays) {
    const bool is_empty = std::ranges::count(array.lengths, 0) > 0;
    const Range range = is_empty ? Range{0, -1} : LinearForm{0, array.strides}.range(array.lengths);
    placements.push_back(
        {range.low, range.high - range.low + 1, array.address + range.low, array.is_new});
  }
  return placements;
}

/// Appends the arrays of its workspace to `placements`.
std::vector<Pass> make_passes(const Expression& expression, std::vector<Placement>& placements,
                              pyck_target target) {
  const bool is_cpu = target == PYCK_TARGET_CPU;
  std::vector<Pass> joined, passes;
  for (const Expression::Store& store : expression.stores()) {
    for (Pass& pass :
         lower(expression, placements, store, is_cpu ? Cutting::Always : Cutting::Sparingly))
      join(joined, std::move(pass));
  }
  for (Pass& pass : joined) {
    schedule_reductions(std::move(pass), is_cpu ? find_cpu_row_limits : find_cuda_row_limits,
                        placements, passes);
  }
  std::stable_partition(passes.begin(), passes.end(), std::mem_fn(&Pass::is_one_of_many));
  return passes;
}

/// A pass that only copies, run by the permute kernels.
class MoveLaunch final : public PassLaunch {
 public:
  static bool serves(const Pass& pass) {
    return pass.values.size() == 2 && pass.values[0].kind == Value::Kind::Load &&
           pass.values[1].kind == Value::Kind::Store;
  }

  MoveLaunch(const Pass& pass, const std::vector<Placement>& placements, Planner& planner)
      : load_(pass.values[0]), store_(pass.values[1]) {
    CopyProblem problem;
    problem.src = reinterpret_cast<void*>(placements[load_.slot].lowest + load_.form.base);
    problem.dst = reinterpret_cast<void*>(placements[store_.slot].lowest + store_.form.base);
    problem.item_bytes = load_.bytes();
    problem.rank = pass.lengths.size();
    std::ranges::copy(pass.lengths, problem.lengths);
    std::ranges::copy(load_.form.strides, problem.src_strides);
    std::ranges::copy(store_.form.strides, problem.dst_strides);
    plan_ = planner.plan(problem);
  }

  pyck_status run(char* const* arrays, const ScalarValue*, const pyck_queue& queue) const override {
    const char* const src = arrays[load_.slot] + load_.form.base;
    char* const dst = arrays[store_.slot] + store_.form.base;
    // The only overlap that gets this far is of every item with itself.
    return src == dst ? PYCK_OK : plan_->run(src, dst, queue);
  }

  std::string describe() const override { return plan_->describe(); }
  int64_t held_bytes() const override { return plan_->held_bytes; }

 private:
  Value load_, store_;
  std::shared_ptr<const Plan> plan_;
};

int64_t bytes_of(const Pass& pass, bool writing) {
  int64_t bytes = 0;
  for (const Value& value : pass.values) {
    if (value.writes() != writing) continue;
    if (value.is_access()) bytes += pass.count_distinct(value.form) * value.bytes();
    if (value.kind == Value::Kind::Gather || value.kind == Value::Kind::Scatter)
      bytes += pass.count() * value.bytes();
  }
  return bytes;
}

std::string name_of(const Value& access, const std::vector<std::string>& names) {
  return access.slot < std::ssize(names) ? names[access.slot] : "partial results";
}

/// But not those that the caller's indices give.
std::string describe_computed_offsets(const Pass& pass, const std::vector<std::string>& names) {
  std::string text;
  std::vector<bool> is_of_data;
  for (const Value& value : pass.values) {
    const bool has_data = std::ranges::any_of(value.operands, [&](int v) { return is_of_data[v]; });
    is_of_data.push_back(has_data || value.kind == Value::Kind::Load);
    if ((value.kind != Value::Kind::Gather || has_data) && value.kind != Value::Kind::Scatter)
      continue;
    text +=
        name_of(value, names) + (value.writes() ? " is written" : " is read") +
        " at computed offsets, since strides cannot describe its moves: a reshape that cuts across "
        "permuted or sliced axes, or a pad that is not constant\n";
  }
  return text;
}

/// Names the costly operations whose operands are broadcast.
std::string describe_repeated_work(const Pass& pass) {
  std::string text;
  const std::vector<std::uint64_t> moving = pass.find_moving_axes();
  for (std::size_t v = 0; v < pass.values.size(); ++v) {
    const Value& value = pass.values[v];
    int64_t repeats = 1;
    for (std::size_t k = 0; k < pass.lengths.size(); ++k)
      repeats *= (moving[v] | pass.reduced) >> k & 1 ? 1 : pass.lengths[k];
    if (value.kind == Value::Kind::Apply && value.type != DataType::Int64 &&
        info(value.op).cost > 1 && repeats >= 8) {
      text += std::string(info(value.op).name) + " is computed " + std::to_string(repeats) +
              " times for each of its values, since they are broadcast: evaluate it first\n";
    }
  }
  return text;
}

}  // namespace

struct FusedPlan::State {
  std::vector<Placement> placements;
  std::vector<Pass> passes;
  Hazards hazards;
  std::size_t arrays;  // the caller's
  int refused_node = -1;
  std::vector<std::unique_ptr<PassLaunch>> launches = {};
  std::vector<std::size_t> first_passes = {};  // of each launch
  std::vector<KernelRequest> requests = {};
  std::vector<std::vector<void**>> requesters = {};
  int64_t work = 0;
  int64_t held_bytes = 0;

  void note_requests(PassLaunch& launch) {
    for (auto& [request, kernel] : launch.requests()) {
      const std::size_t k =
          std::ranges::find(requests, request.source, &KernelRequest::source) - requests.begin();
      if (k == requests.size()) {
        requests.push_back(request);
        requesters.emplace_back();
      }
      requests[k].required |= request.required;
      requesters[k].push_back(kernel);
    }
  }
};

FusedPlan::FusedPlan(const Expression& expression, Planner& planner) {
  const pyck_target target = planner.backend().target;
  auto placements = place(expression.arrays());
  std::vector<Pass> passes;
  int refused = -1;
  try {
    passes = make_passes(expression, placements, target);
  } catch (const NeedsOwnPlan& refusal) {
    refused = refusal.node;
  }
  state_.reset(new State{placements, passes, Hazards(expression, placements, passes),
                         expression.arrays().size(), refused});

  if (expression.is_scatter()) {
    state_->launches.push_back(plan_scatter(expression, placements, planner));
    state_->note_requests(*state_->launches.back());
    state_->work = placements[0].offsets + placements[2].offsets;
  }

  const auto plan_alone = [&](const Pass& pass) -> std::unique_ptr<PassLaunch> {
    if (MoveLaunch::serves(pass)) return std::make_unique<MoveLaunch>(pass, placements, planner);
    if (target == PYCK_TARGET_CPU)
      return plan_cpu_pass(with_pairs_loaded(pass, placements), placements, planner);
    // A GPU's other kernels share loads between steps of any length by themselves.
    return plan_cuda_pass(pass.reduced ? with_pairs_loaded(pass, placements) : pass, placements,
                          planner);
  };
  for (std::span<const Pass> left = passes; !left.empty();) {
    std::size_t count = 1;
    while (target == PYCK_TARGET_CUDA && count < left.size() && left[count].is_one_of_many) ++count;
    state_->first_passes.push_back(passes.size() - left.size());
    if (count == 1) {
      state_->launches.push_back(plan_alone(left[0]));
    } else {
      std::vector<std::unique_ptr<PassLaunch>> singly;
      for (const Pass& pass : left.first(count))
        singly.push_back(MoveLaunch::serves(pass) ? plan_alone(pass) : nullptr);
      state_->launches.push_back(
          plan_cuda_batch(left.first(count), std::move(singly), placements, planner));
    }
    state_->note_requests(*state_->launches.back());
    state_->held_bytes += state_->launches.back()->held_bytes();
    left = left.subspan(count);
  }
  for (const Pass& pass : passes) {
    state_->work = std::min(state_->work + pass.work(), int64_t{1} << 56);
    state_->held_bytes += 2 * pass.held_bytes();  // The hazards hold a copy of each access.
  }
}

int FusedPlan::refused_node() const { return state_->refused_node; }

std::int64_t FusedPlan::workspace_bytes() const {
  return count_workspace_bytes(state_->placements);
}

FusedPlan::~FusedPlan() = default;

const std::vector<KernelRequest>& FusedPlan::kernel_requests() const { return state_->requests; }

void FusedPlan::supply_kernel(std::size_t request, void* kernel) {
  for (void** wanted : state_->requesters.at(request)) *wanted = kernel;
}

std::vector<int> FusedPlan::outputs_needing_temporary(void* const* addresses) const {
  return state_->hazards.find(addresses);
}

pyck_status FusedPlan::run(void* const* addresses, const ScalarValue* scalars,
                           const pyck_queue& queue) const noexcept {
  Room<char*, kMaxArrays> room;
  char** arrays = nullptr;
  try {
    arrays = room.reserve(state_->placements.size());
  } catch (const std::bad_alloc&) {
    return PYCK_OUT_OF_MEMORY;
  }
  for (std::size_t k = 0; k < state_->placements.size(); ++k) {
    const Placement& placement = state_->placements[k];
    arrays[k] = k < state_->arrays
                    ? static_cast<char*>(addresses[k]) + placement.shift
                    : static_cast<char*>(addresses[state_->arrays]) + placement.start;
  }
  for (const auto& launch : state_->launches) {
    if (const pyck_status status = launch->run(arrays, scalars, queue); status != PYCK_OK)
      return status;
  }
  return PYCK_OK;
}

std::int64_t FusedPlan::work() const { return state_->work; }

std::int64_t FusedPlan::held_bytes() const { return state_->held_bytes; }

std::string FusedPlan::describe_slow_paths(const std::vector<std::string>& array_names) const {
  std::string text;
  for (std::size_t p = 0; p < state_->first_passes.size(); ++p) {
    const Pass& pass = state_->passes[state_->first_passes[p]];
    if (16 * pass.work() < state_->work) continue;  // A border, which takes little of the time.
    text += describe_computed_offsets(pass, array_names) + describe_repeated_work(pass) +
            state_->launches[p]->describe_slow_paths();
  }
  return text;
}

std::string FusedPlan::describe(const std::vector<std::string>& array_names) const {
  std::string text;
  for (std::size_t p = 0; p < state_->first_passes.size(); ++p) {
    const Pass& pass = state_->passes[state_->first_passes[p]];
    const auto is_step = [](const Value& value) { return value.kind == Value::Kind::Apply; };
    text += "launch " + std::to_string(p + 1) + ": " + state_->launches[p]->describe() +
            "\n  axes " + as_tuple(pass.lengths) + ", " +
            (pass.reduced ? "reduced in rows of " + std::to_string(pass.count_row_items()) + ", "
                          : "") +
            std::to_string(std::ranges::count_if(pass.values, is_step)) + " operations, " +
            std::to_string(bytes_of(pass, false)) + " bytes read, " +
            std::to_string(bytes_of(pass, true)) + " bytes written\n";
    for (const Value& value : pass.values) {
      if (!value.is_access() && !value.writes() && value.kind != Value::Kind::Gather) continue;
      text += std::string(value.writes() ? "  writes " : "  reads ") + name_of(value, array_names) +
              " as " + info(value.type).name +
              (value.is_access() ? " with strides " + as_tuple(value.form.strides)
                                 : " at computed offsets") +
              "\n";
    }
  }
  return text;
}

}  // namespace pyck::fused
