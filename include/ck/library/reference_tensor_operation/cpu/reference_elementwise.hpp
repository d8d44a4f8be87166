// An element-wise operator as a plain loop over host tensors, to check the others against.
#pragma once

#include "ck/library/utility/host_tensor.hpp"
#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/tensor_operation/gpu/element/combined_element_wise_operation.hpp"
#include "ck/tensor_operation/gpu/element/element_wise_operation.hpp"

namespace ck::tensor_operation::host {

/// Calls `op(b(i), a_0(i), ...)` at every index i of the output.
template <index_t NumATensors, typename ADataType, typename BDataType, typename ElementOp>
struct ReferenceElementwise : device::BaseOperator {
  using Inputs = std::array<Tensor<ADataType>, NumATensors>;

  /// The tensors must outlive it.
  struct Argument : device::BaseArgument {
    Argument(const Inputs& a_tensors, Tensor<BDataType>& b_tensor, ElementOp element_op)
        : a_tensors_(a_tensors), b_tensor_(b_tensor), element_op_(element_op) {}

    const Inputs& a_tensors_;
    Tensor<BDataType>& b_tensor_;
    ElementOp element_op_;
  };

  struct Invoker : device::BaseInvoker {
    /// Throws std::invalid_argument, with nothing written, if an input lacks some of the indices.
    float Run(const Argument& arg) {
      const auto& lengths = arg.b_tensor_.GetLengths();
      for (const auto& input : arg.a_tensors_) {
        const auto& own = input.GetLengths();
        if (std::equal(lengths.begin(), lengths.end(), own.begin(), own.end(), std::less_equal())) {
          continue;
        }
        throw std::invalid_argument("an input of lengths " + ck::detail::list_to_string(own) +
                                    " does not cover an output of lengths " +
                                    ck::detail::list_to_string(lengths));
      }
      arg.b_tensor_.ForEach([&](Tensor<BDataType>& output, const std::vector<size_t>& index) {
        std::apply([&](const auto&... inputs) { arg.element_op_(output(index), inputs(index)...); },
                   arg.a_tensors_);
      });
      return 0;
    }

    float Run(const device::BaseArgument* p_arg, const StreamConfig& = {}) override {
      const auto* arg = dynamic_cast<const Argument*>(p_arg);
      if (!arg) throw std::invalid_argument("the argument was not made by this invoker's operator");
      return Run(*arg);
    }
  };

  static Argument MakeArgument(const Inputs& a_tensors, Tensor<BDataType>& b_tensor,
                               ElementOp element_op) {
    return {a_tensors, b_tensor, element_op};
  }

  static Invoker MakeInvoker() { return {}; }
  std::unique_ptr<device::BaseInvoker> MakeInvokerPointer() { return std::make_unique<Invoker>(); }

  bool IsSupportedArgument(const device::BaseArgument*) override { return true; }
  std::string GetTypeString() const override { return "ReferenceElementwise"; }
};

}  // namespace ck::tensor_operation::host
