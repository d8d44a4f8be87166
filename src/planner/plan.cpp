#include "planner/plan.hpp"

#include <list>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "planner/gpu/tuning.hpp"
#include "planner/overlap.hpp"
#include "planner/target_plans.hpp"
#include "planner/text.hpp"
#include "planner/tile.hpp"

namespace pyck {
namespace {

/// Enough for a plan's key and the argument of any instance.
constexpr int64_t kBytesBesideTables = 8 << 10;

[[noreturn]] void refuse(const CopyProblem& problem, const std::string& why) {
  throw std::invalid_argument(
      "cannot copy shape " + as_tuple({problem.lengths, problem.lengths + problem.rank}) + " of " +
      std::to_string(problem.item_bytes) + "-byte items from strides " +
      as_tuple({problem.src_strides, problem.src_strides + problem.rank}) + " to strides " +
      as_tuple({problem.dst_strides, problem.dst_strides + problem.rank}) + ": " + why);
}

/// The bytes that the problem moves. Throws unless it is valid.
int64_t checked_bytes(const CopyProblem& problem) {
  bool empty = problem.item_bytes == 0;
  if (problem.item_bytes < 0) refuse(problem, "the item size is negative");
  for (int k = 0; k < problem.rank; ++k) {
    if (problem.lengths[k] < 0) refuse(problem, "a length is negative");
    empty |= problem.lengths[k] == 0;
  }
  if (empty) return 0;

  int64_t bytes = problem.item_bytes;
  bool overflow = false;
  for (const int64_t* strides : {problem.src_strides, problem.dst_strides}) {
    int64_t span = problem.item_bytes;
    for (int k = 0; k < problem.rank; ++k) {
      int64_t reach;
      overflow |= __builtin_mul_overflow(strides[k], problem.lengths[k] - 1, &reach);
      overflow |= reach < 0 ? __builtin_sub_overflow(span, reach, &span)
                            : __builtin_add_overflow(span, reach, &span);
    }
    // No address space is larger, and it leaves the planner room to multiply.
    overflow |= span > int64_t{1} << 56;
  }
  if (overflow) refuse(problem, "an offset is beyond any address space");
  if (overlaps_itself({0,
                       problem.item_bytes,
                       {problem.lengths, problem.lengths + problem.rank},
                       problem.dst_strides})) {
    refuse(problem, "the destination overlaps itself. Give each element a place of its own");
  }
  for (int k = 0; k < problem.rank; ++k) bytes *= problem.lengths[k];
  if (bytes > kMaxBytes) refuse(problem, "one call moves at most 4 TiB. Copy it in slices");
  return bytes;
}

/// All that a plan depends on.
class Key {
 public:
  explicit Key(const CopyProblem& problem, pyck_target target) {
    const std::uintptr_t mask = target == PYCK_TARGET_CPU ? 0 : kMaxAlignment - 1;
    push(problem.item_bytes);
    push((reinterpret_cast<std::uintptr_t>(problem.src) & mask) * kMaxAlignment +
         (reinterpret_cast<std::uintptr_t>(problem.dst) & mask));
    for (int k = 0; k < problem.rank; ++k) {
      push(problem.lengths[k]);
      push(problem.src_strides[k]);
      push(problem.dst_strides[k]);
    }
  }

  std::string_view text() const {
    return {reinterpret_cast<const char*>(values_), size_ * sizeof(int64_t)};
  }

 private:
  void push(int64_t value) { values_[size_++] = value; }

  int64_t values_[2 + 3 * kMaxRank];
  std::size_t size_ = 0;
};

}  // namespace

std::string Plan::describe() const {
  if (instance == kNothingToDo) return "nothing to move";
  const auto name = backend->target == PYCK_TARGET_CPU ? cpu::describe : cuda::describe;
  return name(instance) + (tiling.empty() ? "" : ", " + tiling);
}

struct Planner::State {
  struct Entry {
    std::string key;
    std::shared_ptr<const Plan> plan;
  };

  std::shared_ptr<const Plan> make_plan(const CopyProblem& problem) const {
    auto plan = std::make_shared<Plan>();
    plan->backend = backend;
    plan->bytes = checked_bytes(problem);
    plan->held_bytes = kBytesBesideTables;
    if (plan->bytes == 0) return plan;

    const Layout layout = simplify(problem);
    try {
      Launch launch =
          (backend->target == PYCK_TARGET_CPU ? cpu::plan : cuda::plan)(layout, machine);
      plan->instance = launch.instance;
      plan->argument = std::move(launch.argument);
      plan->tiling = std::move(launch.tiling);
      plan->held_bytes += launch.table_bytes;
    } catch (const TooManyTiles&) {
      refuse(problem, "that is too many tiles for one call. Copy it in slices");
    }
    plan->src_shift = layout.src_shift;
    plan->dst_shift = layout.dst_shift;
    return plan;
  }

  void forget_oldest() noexcept {
    held_bytes -= newest_first.back().plan->held_bytes;
    by_key.erase(newest_first.back().key);
    newest_first.pop_back();
  }

  const pyck_backend* backend;
  pyck_machine machine;
  std::list<Entry> newest_first;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key;
  int64_t held_bytes = 0;
};

Planner::Planner(const pyck_backend* backend, std::int32_t device)
    : state_(std::make_unique<State>()) {
  state_->backend = backend;
  if (backend->describe(device, &state_->machine) != PYCK_OK) {
    throw std::runtime_error(backend->last_error());
  }
}

Planner::~Planner() = default;

std::shared_ptr<const Plan> Planner::plan(const CopyProblem& problem) {
  if (problem.rank < 0 || problem.rank > kMaxRank) {
    throw std::invalid_argument("cannot copy " + std::to_string(problem.rank) + " axes: at most " +
                                std::to_string(kMaxRank) + " are supported");
  }
  auto& entries = state_->newest_first;
  auto& by_key = state_->by_key;
  const Key key(problem, state_->backend->target);
  if (const auto found = by_key.find(key.text()); found != by_key.end()) {
    entries.splice(entries.begin(), entries, found->second);
    return entries.front().plan;
  }

  entries.push_front({std::string(key.text()), state_->make_plan(problem)});
  state_->held_bytes += entries.front().plan->held_bytes;
  by_key.emplace(entries.front().key, entries.begin());
  while (entries.size() > kCapacity || (entries.size() > 1 && state_->held_bytes > kMaxHeldBytes)) {
    state_->forget_oldest();
  }
  return entries.front().plan;
}

const pyck_backend& Planner::backend() const noexcept { return *state_->backend; }

const pyck_machine& Planner::machine() const noexcept { return state_->machine; }

std::span<const Weight> Planner::weights() const noexcept {
  if (state_->backend->target == PYCK_TARGET_CPU) return cpu::weight::all;
  return cuda::weight::all;
}

std::size_t Planner::cached_plans() const noexcept { return state_->newest_first.size(); }

void Planner::forget_plans() noexcept {
  while (!state_->newest_first.empty()) state_->forget_oldest();
}

}  // namespace pyck
