#include "planner/gpu/fused/kernel.hpp"

#include <algorithm>
#include <stdexcept>

#include "ck/engine/gpu/box_program_argument.hpp"

namespace pyck::fused {

using Kind = Value::Kind;

int64_t work_of(const Value& value) {
  if (value.kind == Kind::Gather || value.kind == Kind::Scatter) return 8;
  if (value.kind != Kind::Apply) return 1;
  const int cost = info(value.op).cost;
  return cost > 1 && value.bytes() >= 8 ? 4 * cost : cost;
}

int64_t limit_of(const Value& value, const std::vector<Placement>& placements) {
  return value.is_access() ? placements[value.slot].offsets : value.number;
}

Operands::Operands(const Pass& pass) {
  for (int v = 0; v < std::ssize(pass.values); ++v) {
    const Value& value = pass.values[v];
    if (value.kind == Kind::Scalar || value.kind == Kind::Constant) scalars.push_back(v);
    const bool uses_array = value.is_access() || value.writes() || value.kind == Kind::Gather;
    if (uses_array && std::ranges::count(tensors, value.slot) == 0) tensors.push_back(value.slot);
  }
}

void KernelArgument::bind(char* bound, char* const* arrays, const ScalarValue* scalars) const {
  std::memcpy(bound, bytes_.data(), bytes_.size());
  for (const auto& [at, slot] : arrays_at_) std::memcpy(bound + at, &arrays[slot], sizeof(char*));
  for (const auto& [at, slot] : scalars_at_)
    std::memcpy(bound + at, &scalars[slot], sizeof(ScalarValue));
}

void KernelArgument::finish(const Pass& pass, const std::vector<Placement>& placements,
                            LaunchSize size, ScalarValue spare) {
  const Operands operands(pass);
  for (const int slot : operands.tensors) {
    arrays_at_.emplace_back(bytes_.size(), slot);
    append(ck::BoxTensor{nullptr, placements[slot].offsets});
  }
  for (const int v : operands.scalars) {
    const Value& value = pass.values[v];
    if (value.kind == Kind::Scalar) scalars_at_.emplace_back(bytes_.size(), value.slot);
    append(ck::BoxScalar{{static_cast<std::uint64_t>(value.number), 0}});
  }
  if (operands.scalars.empty()) append(spare);

  size_ = size;
  if (bytes_.size() > kMaxBytes || !fits_32_bits(size.blocks)) {
    throw std::invalid_argument(
        "the expression has too many axes and operands for one CUDA kernel: evaluate a part of "
        "it first");
  }
}

}  // namespace pyck::fused
