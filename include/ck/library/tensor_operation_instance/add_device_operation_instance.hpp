// Lists operators of several tunings under their common interface.
#pragma once

#include <memory>
#include <tuple>
#include <vector>

namespace ck::tensor_operation::device::instance {

/// Appends a copy of each operator.
template <typename BaseOp, typename... Ops>
void add_device_operation_instances(std::vector<std::unique_ptr<BaseOp>>& instances,
                                    const std::tuple<Ops...>& ops) {
  std::apply([&](const Ops&... op) { (instances.push_back(std::make_unique<Ops>(op)), ...); }, ops);
}

}  // namespace ck::tensor_operation::device::instance
