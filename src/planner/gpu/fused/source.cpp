#include "planner/gpu/fused/source.hpp"

#include <algorithm>
#include <array>

#include "planner/gpu/fused/kernel.hpp"

namespace pyck::fused {
namespace {

using Kind = Value::Kind;
using std::to_string;

constexpr const char* kPrologue = R"(
namespace array_wise = ck::tensor_operation::array_wise;

struct Program {
)";

constexpr const char* kEmulatedLaunch = R"(
#if !defined(CK_CUDA_COMPILER)
#include "ck/platform/launch.hpp"

extern "C" void pyck_emulate(const void* argument, int grid_size, int block_size, int shared_bytes) {
  ck::platform::launch(pyck_kernel, {grid_size, block_size, shared_bytes}, nullptr,
                       *static_cast<const Parameter*>(argument));
}
#endif
)";

std::string as_accesses(const std::vector<std::string>& types) {
  std::string list;
  for (const std::string& type : types) list += (list.empty() ? "\n      " : ",\n      ") + type;
  return "ck::Accesses<" + list + ">";
}

class Writer {
 public:
  Writer(const Pass& pass, const ProgramText& text, const Operands& operands)
      : pass_(pass), text_(text), operands_(operands) {
    for (std::size_t v = 0; v < pass.values.size(); ++v) {
      unsigned directions = text.directions;
      if (pass.values[v].has_form()) directions &= text.shared_along[v];
      for (const int operand : pass.values[v].operands) directions &= shared_along_[operand];
      shared_along_.push_back(pass.values[v].kind == Kind::Reduce ? text.directions : directions);
    }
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
      case Kind::Index:
      case Kind::Guard:
        return declared + type + "(place." + text_.reads[v] + ");";
      case Kind::Reduce:
        return declared + "place." + text_.reads[v] + operands + ");";
      case Kind::Gather:
        if (!text_.reads[v].empty()) {
          const int shift = pass_.values[value.operands[0]].operands[1];
          return declared + "place." + text_.reads[v] + "v" + to_string(shift) + ");";
        }
        return declared + "place.template Gather<" + type + ">(" + tensor(value) + ", " + operands +
               ");";
      case Kind::Scalar:
      case Kind::Constant:
        return declared + "place.template Scalar<" + type + ">(" +
               position_in(operands_.scalars, v) + ");";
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
      case Kind::Fold:
        break;
    }
    return "place.Scatter(" + tensor(value) + ", " + operands + ");";
  }

 private:
  bool divides_by_shared(const Value& value) const {
    const auto scatters = [](const Value& other) { return other.kind == Kind::Scatter; };
    return value.op == Operation::Divide && value.type == DataType::Float32 &&
           (shared_along_[value.operands[1]] & ~shared_along_[value.operands[0]]) != 0 &&
           std::ranges::none_of(pass_.values, scatters);
  }

  /// Up to 32 bits, so that its magnitude is moderate.
  bool was_integer(int v) const {
    const Value& value = pass_.values[v];
    if (value.kind != Kind::Apply || value.op != Operation::Cast) return false;
    const DataTypeInfo& from = info(pass_.values[value.operands[0]].type);
    return (from.kind & kInteger) != 0 && from.bytes <= 4;
  }

  std::string tensor(const Value& value) const {
    return position_in(operands_.tensors, value.slot);
  }

  const Pass& pass_;
  const ProgramText& text_;
  const Operands& operands_;
  std::vector<unsigned> shared_along_;
  int stores_ = 0;
};

}  // namespace

std::string name_of(ck::BoxStep step) {
  constexpr std::array kNames{"Any", "Zero", "Item", "Packed"};
  return std::string("ck::BoxStep::") + kNames[static_cast<int>(step)];
}

std::string position_in(const std::vector<int>& list, int entry, int first) {
  return to_string(first + (std::ranges::find(list, entry) - list.begin()));
}

std::string write_program(const Pass& pass, const ProgramText& text) {
  const Operands operands(pass);
  Writer writer(pass, text, operands);
  std::string source = "#include \"ck/engine/operations/operations.hpp\"\n";
  source += "#include \"ck/engine/gpu/launch_batch.hpp\"\n";
  source += std::string("#include \"ck/engine/gpu/") + text.header + "\"\n" + kPrologue;
  source += "  using Argument = " + text.argument + ", " + to_string(operands.tensors.size()) +
            ", " + to_string(std::max<std::size_t>(operands.scalars.size(), 1)) + ">;\n";
  source += "  static constexpr int " + text.constants + ";\n";
  source += "  using Loads = " + as_accesses(text.loads) + ";\n";
  source += "  using Stores = " + as_accesses(text.stores) + ";\n";
  source += "  using Folds = " + as_accesses(text.folds) + ";\n\n";
  source += "  template <typename Place>\n  CK_HOST_DEVICE static void Run(const Place& place) {\n";
  for (int v = 0; v < std::ssize(pass.values); ++v) source += "    " + writer.statement(v) + "\n";
  source += std::string("  }\n};\n\nusing Gridwise = ") + text.gridwise + "<Program>;\n";
  return source + "constexpr int kMostThreads = " + text.block_size + ";\n";
}

std::string with_entry(const std::string& program, int batch) {
  return program + "using Parameter = " +
         (batch ? "ck::LaunchBatch<Gridwise, " + to_string(batch) + ">" : "Program::Argument") +
         ";\n\nextern \"C\" __global__ void __launch_bounds__(kMostThreads, Program::kMinBlocks)\n"
         "    pyck_kernel(const __grid_constant__ Parameter argument) {\n  " +
         (batch ? "argument.Run()" : "Gridwise::Run(argument, ck::platform::block_id())") +
         ";\n}\n" + kEmulatedLaunch;
}

}  // namespace pyck::fused
