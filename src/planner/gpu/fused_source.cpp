#include "planner/gpu/fused_source.hpp"

#include <algorithm>
#include <array>

namespace pyck::fused {
namespace {

using Kind = Value::Kind;
using std::to_string;

constexpr const char* kPrologue = R"(#include "ck/engine/operations/operations.hpp"
#include "ck/engine/gpu/gridwise_box_program.hpp"

namespace array_wise = ck::tensor_operation::array_wise;
using ck::BoxStep;

struct Program {
)";

constexpr const char* kEpilogue = R"(  }
};

extern "C" __global__ void __launch_bounds__(ck::kBoxProgramBlockSize, Program::kMinBlocks)
    pyck_kernel(const __grid_constant__ Program::Argument argument) {
  ck::GridwiseBoxProgram<Program>::Run(argument);
}

#if !defined(CK_CUDA_COMPILER)
#include "ck/platform/launch.hpp"

extern "C" void pyck_emulate(const void* argument, int grid_size, int block_size) {
  ck::platform::launch(pyck_kernel, {grid_size, block_size}, nullptr,
                       *static_cast<const Program::Argument*>(argument));
}
#endif
)";

std::string position_in(const std::vector<int>& list, int entry, int first = 0) {
  return to_string(first + (std::ranges::find(list, entry) - list.begin()));
}

std::string name_of(ck::BoxStep step) {
  constexpr std::array kNames{"Any", "Zero", "Item", "Packed"};
  return std::string("BoxStep::") + kNames[static_cast<int>(step)];
}

class Writer {
 public:
  Writer(const Pass& pass, const Box& box, const ArgumentOrder& order)
      : pass_(pass), box_(box), order_(order) {
    for (const Value& value : pass.values) {
      unsigned sides = (box.p.items > 2 ? 1 : 0) | (box.q.items > 2 ? 2 : 0);
      if (value.kind == Kind::Load) {
        const auto [p, q] = box.steps_of(value);
        sides &= (p == ck::BoxStep::Zero ? 1 : 0) | (q == ck::BoxStep::Zero ? 2 : 0);
      } else if (value.has_form()) {
        sides = 0;
      }
      for (const int operand : value.operands) sides &= shared_along_[operand];
      shared_along_.push_back(sides);
    }
  }

  std::string accesses(Kind kind) const {
    std::string list;
    for (int v = 0; v < std::ssize(pass_.values); ++v) {
      const Value& value = pass_.values[v];
      if (value.kind != kind) continue;
      const auto [p, q] = box_.steps_of(value);
      list += (list.empty() ? "\n" : ",\n") + std::string("      ck::BoxAccess<") +
              info(value.type).engine_type + ", " + tensor(value) + ", " + form(v) + ", " +
              name_of(p) + ", " + name_of(q) + ">";
    }
    return "ck::BoxAccesses<" + list + ">";
  }

  std::string statement(int v) {
    const Value& value = pass_.values[v];
    const std::string type = info(value.type).engine_type, name = "v" + to_string(v);
    const std::string declared = "const " + type + " " + name + " = ";
    std::string operands;
    for (const int operand : value.operands)
      operands += (operands.empty() ? "v" : ", v") + to_string(operand);
    switch (value.kind) {
      case Kind::Load:
        return declared + "place.template Load<" + to_string(loads_++) + ">();";
      case Kind::Gather:
        return declared + "place.template Gather<" + type + ">(" + tensor(value) + ", " + operands +
               ");";
      case Kind::Scalar:
      case Kind::Constant:
        return declared + "place.template Scalar<" + type + ">(" + position_in(order_.scalars, v) +
               ");";
      case Kind::Index:
        return declared + "place.Index(" + form(v) + ");";
      case Kind::Guard:
        return declared + type + "(place.IsValid(" + form(v) + "));";
      case Kind::Apply:
        if (divides_by_shared(value)) {
          return declared + "place.template DivideByShared<" +
                 (was_integer(value.operands[0]) ? "true" : "false") + ">(" + operands + ");";
        }
        return type + " " + name + "; array_wise::" + info(value.op).functor + "{}(" + name + ", " +
               operands + ");";
      case Kind::Store:
        return "place.template Store<" + to_string(stores_++) + ">(" + operands + ");";
      case Kind::Scatter:
        break;
    }
    return "place.Scatter(" + tensor(value) + ", " + operands + ");";
  }

 private:
  bool divides_by_shared(const Value& value) const {
    const auto scatters = [](const Value& other) { return other.kind == Kind::Scatter; };
    return value.op == Operation::Divide && value.type == DataType::Float32 &&
           shared_along_[value.operands[1]] != 0 && std::ranges::none_of(pass_.values, scatters);
  }

  /// Up to 32 bits, so that its magnitude is moderate.
  bool was_integer(int v) const {
    const Value& value = pass_.values[v];
    if (value.kind != Kind::Apply || value.op != Operation::Cast) return false;
    const DataTypeInfo& from = info(pass_.values[value.operands[0]].type);
    return (from.kind & kInteger) != 0 && from.bytes <= 4;
  }

  std::string tensor(const Value& value) const { return position_in(order_.tensors, value.slot); }
  std::string form(int v) const { return position_in(order_.forms, v, ArgumentOrder::kBoundForms); }

  const Pass& pass_;
  const Box& box_;
  const ArgumentOrder& order_;
  std::vector<unsigned>
      shared_along_;  // for each value, a bit for each side of the box that shares it
  int loads_ = 0, stores_ = 0;
};

}  // namespace

ArgumentOrder::ArgumentOrder(const Pass& pass, const Box& box) {
  for (int v = 0; v < std::ssize(pass.values); ++v) {
    const Value& value = pass.values[v];
    if (value.has_form()) forms.push_back(v);
    if (value.kind == Kind::Scalar || value.kind == Kind::Constant) scalars.push_back(v);
    const bool uses_array = value.is_access() || value.writes() || value.kind == Kind::Gather;
    if (uses_array && std::ranges::count(tensors, value.slot) == 0) tensors.push_back(value.slot);
  }
  // Before version 16, clang cannot compile libstdc++'s subrange, which std::ranges would return.
  const auto unchecked = std::stable_partition(forms.begin(), forms.end(), [&](int v) {
    return pass.values[v].kind == Kind::Load || box.is_cut_by(pass.values[v]);
  });
  checked_forms = kBoundForms + (unchecked - forms.begin());
}

std::string write_source(const Pass& pass, const Box& box, const ArgumentOrder& order,
                         int max_rank) {
  Writer writer(pass, box, order);
  std::string source = kPrologue;
  source += "  using Argument = ck::BoxArgument<" + to_string(max_rank) + ", " +
            to_string(ArgumentOrder::kBoundForms + order.forms.size()) + ", " +
            to_string(order.tensors.size()) + ", " +
            to_string(std::max<std::size_t>(order.scalars.size(), 1)) + ">;\n";
  source += "  static constexpr int kP = " + to_string(box.p.items) +
            ", kQ = " + to_string(box.q.items) +
            ", kCheckedForms = " + to_string(order.checked_forms) + ";\n";
  source += "  static constexpr int kMinBlocks = " + to_string(box.min_blocks) + ";\n";
  source += "  using Loads = " + writer.accesses(Kind::Load) + ";\n";
  source += "  using Stores = " + writer.accesses(Kind::Store) + ";\n\n";
  source += "  template <typename Place>\n  CK_HOST_DEVICE static void Run(const Place& place) {\n";
  for (int v = 0; v < std::ssize(pass.values); ++v) source += "    " + writer.statement(v) + "\n";
  return source + kEpilogue;
}

}  // namespace pyck::fused
