#include "planner/gpu/fused/box_kernel.hpp"

#include <algorithm>

#include "backends/cuda/program_instances.hpp"
#include "planner/gpu/fused/source.hpp"
#include "planner/gpu/tuning.hpp"

namespace pyck::fused {
namespace {

using cuda::ProgramInstance;
using std::to_string;
using Kind = Value::Kind;

constexpr int kBoundForms = 2;

/// The values whose forms follow the two bounds in a kernel's argument.
struct FormOrder {
  FormOrder(const Pass& pass, const Box& box) {
    for (int v = 0; v < std::ssize(pass.values); ++v) {
      if (pass.values[v].has_form()) values.push_back(v);
    }
    // Before version 16, clang cannot compile libstdc++'s subrange, which std::ranges would return.
    const auto unchecked = std::stable_partition(values.begin(), values.end(), [&](int v) {
      return pass.values[v].kind == Kind::Load || box.is_cut_by(pass.values[v]);
    });
    checked = kBoundForms + (unchecked - values.begin());
  }

  std::vector<int> values;
  int checked;  ///< Loads and the Guards that cut a box come first, and end here.
};

class ArgumentBuilder {
 public:
  ArgumentBuilder(const Pass& pass, const Box& box, int min_rank)
      : pass_(pass),
        box_(box),
        map_(map_threads(pass, box)),
        max_rank_(std::max<int64_t>(min_rank, round_up(map_.digits.size(), ck::kUnrolledDigits))) {}

  int max_rank() const { return max_rank_; }

  /// A kernel that lacks only its source. A pass that has no scalar gets `spare`.
  Kernel build(const char* origin, const std::vector<Placement>& placements,
               ScalarValue spare = {}) {
    ck::BoxGrid grid{1, static_cast<ck::index_t>(map_.digits.size()),
                     static_cast<std::int16_t>(map_.repeat.count), true};
    argument_.append(grid);
    for (int k = 0; k < max_rank_; ++k) {
      const int64_t count = k < grid.rank ? map_.digits[k].count : 1;
      grid.threads *= count;
      argument_.append(
          ck::BoxDigit{count, ck::Divisor<ck::index_t>(static_cast<ck::index_t>(count))});
    }
    for (const Box::Side& side : {box_.p, box_.q}) {
      LinearForm bound{0, std::vector<int64_t>(pass_.lengths.size())};
      bound.strides[side.axis] = 1;
      grid.narrow &= append_form(bound, pass_.lengths[side.axis]);
    }
    const FormOrder order(pass_, box_);
    for (const int v : order.values)
      grid.narrow &= append_form(pass_.values[v].form, limit_of(pass_.values[v], placements));
    grid.narrow &= grid.rank <= ck::kUnrolledDigits && fits_32_bits(grid.threads);
    argument_.replace_first(grid);
    argument_.finish(pass_, placements,
                     {ceil_div(grid.threads, ck::kBoxProgramBlockSize), ck::kBoxProgramBlockSize},
                     spare);

    return {"",
            {std::move(argument_)},
            std::string("GridwiseBoxProgram, ") + origin + ", a tile of " +
                to_string(box_.p.items) + " x " + to_string(box_.q.items) + " items to a thread, " +
                (box_.has_vectors ? "in vectors of up to 16 bytes" : "item by item"),
            box_.has_vectors
                ? ""
                : "the kernel loads and stores item by item, since an address or the length of "
                  "a row is not a whole number of vectors, which take up to 16 bytes\n"};
  }

 private:
  /// Returns whether 32 bits hold the form at every thread.
  bool append_form(const LinearForm& form, int64_t limit) {
    auto step_of = [&](std::size_t axis, int64_t step) {
      return checked_product(form.strides[axis], step);
    };
    const LinearForm in_thread{
        0,
        {step_of(box_.p.axis, map_.p_step), step_of(box_.q.axis, map_.q_step),
         step_of(map_.repeat.axis, map_.repeat.step)}};
    const Range reach = in_thread.range({box_.p.items, box_.q.items, map_.repeat.count});
    const int64_t whole_count =
        box_.has_vectors ? std::max<int64_t>(limit - (reach.high - reach.low), 0) : 0;
    argument_.append(ck::BoxForm{form.base, in_thread.strides[0], in_thread.strides[1],
                                 in_thread.strides[2], limit, -reach.low, whole_count});

    LinearForm by_digit{form.base};
    std::vector<int64_t> counts;
    for (const auto& [axis, count, step] : map_.digits) {
      by_digit.strides.push_back(step_of(axis, step));
      counts.push_back(count);
    }
    const Range range = by_digit.range(counts);
    by_digit.strides.resize(max_rank_);
    for (const int64_t stride : by_digit.strides) argument_.append(stride);
    return fits_32_bits(range.low) && fits_32_bits(range.high);
  }

  const Pass& pass_;
  const Box& box_;
  const ThreadMap map_;
  const int max_rank_;
  KernelArgument argument_;
};

ProgramText text_of(const Pass& pass, const Box& box, int max_rank,
                    const std::vector<Placement>& placements) {
  const FormOrder order(pass, box);
  const Operands operands(pass);
  ProgramText text{"gridwise_box_program.hpp", "ck::GridwiseBoxProgram",
                   "ck::kBoxProgramBlockSize"};
  text.argument = "ck::BoxArgument<" + to_string(max_rank) + ", " +
                  to_string(kBoundForms + order.values.size());
  text.constants = "kP = " + to_string(box.p.items) + ", kQ = " + to_string(box.q.items) +
                   ", kCheckedForms = " + to_string(order.checked) +
                   ", kMinBlocks = " + to_string(box.min_blocks);
  text.directions = (box.p.items > 2 ? 1 : 0) | (box.q.items > 2 ? 2 : 0);
  text.reads.resize(pass.values.size());
  text.shared_along.resize(pass.values.size());
  for (int v = 0; v < std::ssize(pass.values); ++v) {
    const Value& value = pass.values[v];
    if (value.kind == Kind::Gather) {
      if (const auto index = find_row_index(pass, box, value, placements)) {
        text.reads[v] = std::string("template GatherInRow<") + info(value.type).engine_type + ">(" +
                        position_in(operands.tensors, value.slot) + ", " +
                        position_in(order.values, *index, kBoundForms) + ", ";
      }
    }
    if (!value.has_form()) continue;
    const std::string form = position_in(order.values, v, kBoundForms);
    if (!value.is_access()) {
      const auto pattern = box.pattern_of(value);
      text.reads[v] = pattern ? "IsIn(" + to_string(*pattern) + ")"
                              : (value.kind == Kind::Index ? "Index(" : "IsValid(") + form + ")";
      continue;
    }
    const auto [p, q] = box.steps_of(value);
    text.reads[v] = "template Load<" + to_string(text.loads.size()) + ">()";
    text.shared_along[v] = (p == ck::BoxStep::Zero ? 1 : 0) | (q == ck::BoxStep::Zero ? 2 : 0);
    (value.writes() ? text.stores : text.loads)
        .push_back(std::string("ck::BoxAccess<") + info(value.type).engine_type + ", " +
                   position_in(operands.tensors, value.slot) + ", " + form + ", " + name_of(p) +
                   ", " + name_of(q) + ">");
  }
  return text;
}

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

}  // namespace

bool suits_boxes(const Pass& pass, const Box& box, const std::vector<Placement>& placements) {
  const auto moves_in_vectors = [&](const Value* access) {
    const auto [p, q] = box.steps_of(*access);
    return ck::BoxVectors(box.p.items, box.q.items, p, q, access->bytes()).width > 1 ||
           access->bytes() == 16 || p == ck::BoxStep::Zero;
  };
  // A box that is partly padding runs item by item, and holds up the rest of its warp.
  const auto is_seldom_padding = [&](const Value& value) {
    if (!box.is_cut_by(value)) return true;
    const Range range = value.form.range(pass.lengths);
    return range.high - range.low + 1 - value.number <= value.number / cuda::kItemsPerPaddingItem;
  };
  // A tile's thread works out any other computed offset once for its column, where it can.
  const auto gathers_items = [&](const Value& value) {
    return value.kind == Kind::Gather && !find_row_index(pass, box, value, placements);
  };
  return box.has_vectors && std::ranges::none_of(pass.values, gathers_items) &&
         std::ranges::all_of(pass.main_accesses(), moves_in_vectors) &&
         std::ranges::all_of(pass.values, is_seldom_padding);
}

Kernel make_box_kernel(const Pass& pass, const Box& box, const std::vector<Placement>& placements) {
  ArgumentBuilder builder(pass, box, ck::kUnrolledDigits);
  Kernel kernel = builder.build("compiled at run time", placements);
  kernel.program = write_program(pass, text_of(pass, box, builder.max_rank(), placements));
  return kernel;
}

std::optional<FixedKernel> find_fixed_kernel(const Pass& pass, const Box& box,
                                             const std::vector<Placement>& placements) {
  const auto instance = match_fixed(pass, box.transposes);
  if (!instance) return {};
  const std::size_t row =
      std::ranges::find(cuda::program_instances, *instance) - cuda::program_instances.begin();
  if (row == cuda::program_instances.size()) return {};

  const auto [p, q] = cuda::box_of(*instance);
  Box fixed{{box.p.axis, p}, {box.q.axis, q}, instance->transposes};
  auto steps_of = [&](const Value& access) {
    const bool along_q = instance->transposes && !access.writes();
    return along_q ? Box::Steps{ck::BoxStep::Any, ck::BoxStep::Item}
                   : Box::Steps{ck::BoxStep::Item, ck::BoxStep::Any};
  };
  fixed.has_vectors = std::ranges::all_of(pass.values, [&](const Value& value) {
    return !value.is_access() ||
           vectors_are_aligned(pass, fixed, value, steps_of(value), placements);
  });
  const ScalarValue one = instance->from == DataType::Float64 ? scalar_of(1.0) : scalar_of(1.0f);
  return FixedKernel{row,
                     ArgumentBuilder(pass, fixed, cuda::kFixedProgramDigits)
                         .build("a fixed instance", placements, one),
                     instance->kind == ProgramInstance::Kind::Fill ||
                         (fixed.has_vectors && !box.p.is_whole_axis && !box.q.is_whole_axis)};
}

}  // namespace pyck::fused
