// Plans a pass for GridwiseBoxProgram: a fixed instance if there is one, and otherwise new source.
#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "backends/cuda/instances.hpp"
#include "backends/cuda/program_instances.hpp"
#include "backends/device_runtime.h"
#include "planner/fused/launches.hpp"
#include "planner/gpu/fused_source.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using cuda::ProgramInstance;
using Kind = Value::Kind;

constexpr std::size_t kMaxArgumentBytes = 32'760;  // CUDA's limit on a kernel's parameters

/// A kernel's argument, complete but for the caller's addresses and scalars.
class Argument {
 public:
  /// `steps_of` says what the kernel assumes of an access. A pass that has no scalar gets `spare`.
  template <typename StepsOf>
  Argument(const Pass& pass, const Box& box, StepsOf steps_of,
           const std::vector<Placement>& placements, int min_rank, ScalarValue spare = {})
      : order_(pass, box) {
    vectors_ = std::ranges::all_of(pass.values, [&](const Value& value) {
      return !value.is_access() ||
             vectors_are_aligned(pass, box, value, steps_of(value), placements);
    });
    const ThreadMap map = map_threads(pass, box, vectors_);
    max_rank_ = std::max<int64_t>(min_rank, round_up(map.digits.size(), ck::kUnrolledDigits));

    ck::BoxGrid grid{1, static_cast<ck::index_t>(map.digits.size()),
                     static_cast<std::int16_t>(map.repeat.count), true};
    append(grid);
    for (int k = 0; k < max_rank_; ++k) {
      const int64_t count = k < grid.rank ? map.digits[k].count : 1;
      grid.threads *= count;
      append(ck::BoxDigit{count, ck::Divisor<ck::index_t>(static_cast<ck::index_t>(count))});
    }
    for (const Box::Side& side : {box.p, box.q}) {
      LinearForm bound{0, std::vector<int64_t>(pass.lengths.size())};
      bound.strides[side.axis] = 1;
      grid.narrow &= append_form(bound, pass.lengths[side.axis], box, map);
    }
    for (const int v : order_.forms) {
      const Value& value = pass.values[v];
      grid.narrow &= append_form(
          value.form, value.is_access() ? placements[value.slot].offsets : value.number, box, map);
    }
    grid.narrow &= grid.rank <= ck::kUnrolledDigits && fits_32_bits(grid.threads);
    std::memcpy(bytes_.data(), &grid, sizeof grid);

    tensors_at_ = bytes_.size();
    for (const int slot : order_.tensors) append(ck::BoxTensor{nullptr, placements[slot].offsets});
    for (const int v : order_.scalars) {
      const Value& value = pass.values[v];
      if (value.kind == Kind::Scalar) scalars_at_.emplace_back(bytes_.size(), value.slot);
      append(ck::BoxScalar{{static_cast<std::uint64_t>(value.number), 0}});
    }
    if (order_.scalars.empty()) append(spare);

    blocks_ = ceil_div(grid.threads, ck::kBoxProgramBlockSize);
    if (bytes_.size() > kMaxArgumentBytes || !fits_32_bits(blocks_)) {
      throw std::invalid_argument(
          "the expression has too many axes and operands for one CUDA kernel: evaluate a part of "
          "it first");
    }
  }

  /// Calls `launch(argument, blocks)`.
  template <typename Launch>
  pyck_status bind(char* const* arrays, const ScalarValue* scalars, Launch launch) const {
    alignas(16) char bound[kMaxArgumentBytes];
    std::memcpy(bound, bytes_.data(), bytes_.size());
    for (std::size_t t = 0; t < order_.tensors.size(); ++t) {
      std::memcpy(bound + tensors_at_ + t * sizeof(ck::BoxTensor), &arrays[order_.tensors[t]],
                  sizeof(char*));
    }
    for (const auto& [at, slot] : scalars_at_)
      std::memcpy(bound + at, &scalars[slot], sizeof(ScalarValue));
    return launch(bound, static_cast<std::int32_t>(blocks_));
  }

  const ArgumentOrder& order() const { return order_; }
  int max_rank() const { return max_rank_; }
  bool has_vectors() const { return vectors_; }
  int64_t held_bytes() const { return bytes_.capacity(); }

 private:
  static bool fits_32_bits(int64_t x) {
    return std::abs(x) <= std::numeric_limits<std::int32_t>::max();
  }

  template <typename T>
  void append(const T& part) {
    static_assert(sizeof(T) % 8 == 0);
    const char* const first = reinterpret_cast<const char*>(&part);
    bytes_.insert(bytes_.end(), first, first + sizeof part);
  }

  /// Returns whether 32 bits hold the form at every thread.
  bool append_form(const LinearForm& form, int64_t limit, const Box& box, const ThreadMap& map) {
    auto step_of = [&](std::size_t axis, int64_t step) {
      return checked_product(form.strides[axis], step);
    };
    const LinearForm in_thread{0,
                               {step_of(box.p.axis, map.p_step), step_of(box.q.axis, map.q_step),
                                step_of(map.repeat.axis, map.repeat.step)}};
    const Range reach = in_thread.range({box.p.items, box.q.items, map.repeat.count});
    const int64_t whole_count =
        vectors_ ? std::max<int64_t>(limit - (reach.high - reach.low), 0) : 0;
    append(ck::BoxForm{form.base, in_thread.strides[0], in_thread.strides[1], in_thread.strides[2],
                       limit, -reach.low, whole_count});

    LinearForm by_digit{form.base};
    std::vector<int64_t> counts;
    for (const auto& [axis, count, step] : map.digits) {
      by_digit.strides.push_back(step_of(axis, step));
      counts.push_back(count);
    }
    const Range range = by_digit.range(counts);
    by_digit.strides.resize(max_rank_);
    for (const int64_t stride : by_digit.strides) append(stride);
    return fits_32_bits(range.low) && fits_32_bits(range.high);
  }

  ArgumentOrder order_;
  bool vectors_;
  int max_rank_;
  int64_t blocks_;
  std::vector<char> bytes_;
  std::size_t tensors_at_;
  std::vector<std::pair<std::size_t, int>> scalars_at_;
};

/// The fixed instance that computes what the pass does, if the table could have one.
std::optional<ProgramInstance> match_fixed(const Pass& pass, bool transposes) {
  const auto& values = pass.values;
  const Value& store = values.back();
  if (store.kind != Kind::Store || std::ranges::count_if(values, &Value::writes) > 1) return {};
  const Value* value = &values[store.operands[0]];
  if (value->kind == Kind::Scalar) {
    const DataType type = *std::ranges::find(cuda::kFillTypes, store.bytes(),
                                             [](DataType t) { return info(t).bytes; });
    return ProgramInstance{ProgramInstance::Kind::Fill, type, type, false};
  }

  // Any of: a cast to the arithmetic type, a product with a scalar in it, and a last cast.
  auto is = [&](Operation op) { return value->kind == Kind::Apply && value->op == op; };
  if (is(Operation::Cast)) value = &values[value->operands[0]];
  const Value* const widened = value;
  if (is(Operation::Multiply)) {
    const bool scalar_first = values[value->operands[0]].kind == Kind::Scalar;
    if (values[value->operands[!scalar_first]].kind != Kind::Scalar) return {};
    value = &values[value->operands[scalar_first]];
  }
  if (is(Operation::Cast)) value = &values[value->operands[0]];
  if (value->kind != Kind::Load) return {};
  if (value != widened && widened->type != cuda::arithmetic_type(value->type)) return {};
  return ProgramInstance{ProgramInstance::Kind::Scale, value->type, store.type, transposes};
}

template <typename T>
ScalarValue scalar_of(T value) {
  ScalarValue scalar{};
  std::memcpy(scalar.bytes, &value, sizeof value);
  return scalar;
}

class CudaLaunch final : public PassLaunch {
 public:
  CudaLaunch(Pass pass, const std::vector<Placement>& placements, const Planner& planner)
      : backend_(planner.backend()), box_(choose_box(pass)) {
    const bool suits_fixed = plan_fixed(pass, placements);
    if (fixed_ && (suits_fixed || pass.count() < cuda::kMinItemsToCompile)) return;
    generated_.emplace(
        pass, box_, [&](const Value& access) { return box_.steps_of(access); }, placements,
        ck::kUnrolledDigits);
    source_ = write_source(pass, box_, generated_->order(), generated_->max_rank());
  }

  std::optional<KernelRequest> request() const override {
    if (!generated_) return {};
    return KernelRequest{source_, !fixed_};
  }

  void supply(void* kernel) override { kernel_ = kernel; }

  pyck_status run(char* const* arrays, const ScalarValue* scalars,
                  const pyck_queue& queue) const override {
    if (kernel_) {
      return generated_->bind(arrays, scalars, [&](const void* argument, std::int32_t blocks) {
        return backend_.runtime->launch_kernel(queue.device, kernel_, blocks,
                                               ck::kBoxProgramBlockSize, argument, queue.stream);
      });
    }
    return fixed_->bind(arrays, scalars, [&](const void* argument, std::int32_t) {
      return backend_.run(cuda::instances.size() + row_, argument, nullptr, nullptr, &queue);
    });
  }

  std::string describe() const override {
    const Box& box = generated_ ? box_ : fixed_box_;
    return std::string("GridwiseBoxProgram, ") +
           (generated_ ? "compiled at run time" : "a fixed instance") + ", a tile of " +
           std::to_string(box.p.items) + " x " + std::to_string(box.q.items) +
           " items to a thread, " +
           ((generated_ ? generated_ : fixed_)->has_vectors() ? "in vectors of up to 16 bytes"
                                                              : "item by item");
  }

  std::string describe_slow_paths() const override {
    if ((generated_ ? generated_ : fixed_)->has_vectors()) return {};
    return "the kernel loads and stores item by item, since an address or the length of a row is "
           "not a whole number of vectors, which take up to 16 bytes\n";
  }

  int64_t held_bytes() const override {
    // The plan's request holds the source too.
    return 2 * source_.capacity() + (fixed_ ? fixed_->held_bytes() : 0) +
           (generated_ ? generated_->held_bytes() : 0);
  }

 private:
  /// Returns whether new source would be no faster.
  bool plan_fixed(const Pass& pass, const std::vector<Placement>& placements) {
    const auto instance = match_fixed(pass, box_.transposes);
    if (!instance) return false;
    row_ = std::ranges::find(cuda::program_instances, *instance) - cuda::program_instances.begin();
    if (row_ == cuda::program_instances.size()) return false;

    const auto [p, q] = cuda::box_of(*instance);
    fixed_box_ = {{box_.p.axis, p}, {box_.q.axis, q}, instance->transposes};
    auto steps_of = [&](const Value& access) {
      const bool along_q = instance->transposes && !access.writes();
      return along_q ? Box::Steps{ck::BoxStep::Any, ck::BoxStep::Item}
                     : Box::Steps{ck::BoxStep::Item, ck::BoxStep::Any};
    };
    const ScalarValue one = instance->from == DataType::Float64 ? scalar_of(1.0) : scalar_of(1.0f);
    fixed_.emplace(pass, fixed_box_, steps_of, placements, cuda::kFixedProgramDigits, one);
    return instance->kind == ProgramInstance::Kind::Fill ||
           !(box_.p.is_whole_axis || box_.q.is_whole_axis);
  }

  const pyck_backend& backend_;
  Box box_, fixed_box_;
  std::size_t row_ = 0;
  std::optional<Argument> fixed_, generated_;
  std::string source_;
  void* kernel_ = nullptr;
};

}  // namespace

std::unique_ptr<PassLaunch> plan_cuda_pass(Pass pass, const std::vector<Placement>& placements,
                                           const Planner& planner) {
  return std::make_unique<CudaLaunch>(std::move(pass), placements, planner);
}

}  // namespace pyck::fused
