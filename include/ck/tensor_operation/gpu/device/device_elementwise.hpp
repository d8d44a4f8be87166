// The interface of an element-wise operator over strided tensors.
#pragma once

#include <array>
#include <memory>

#include "ck/tensor_operation/gpu/device/device_base.hpp"
#include "ck/utility/tuple.hpp"

namespace ck::tensor_operation::device {

/// Computes `op(out_0[i], ..., in_0[i], ...)` at each index i of a box. Strides count elements.
template <typename InDataTypeTuple, typename OutDataTypeTuple, typename ElementwiseOperation,
          index_t NumDim>
struct DeviceElementwise : BaseOperator {
  static constexpr int NumInput = InDataTypeTuple::Size();
  static constexpr int NumOutput = OutDataTypeTuple::Size();

  virtual std::unique_ptr<BaseArgument> MakeArgumentPointer(
      std::array<index_t, NumDim> lengths,
      std::array<std::array<index_t, NumDim>, NumInput> inStridesArray,
      std::array<std::array<index_t, NumDim>, NumOutput> outStridesArray,
      std::array<const void*, NumInput> in_dev_buffers,
      std::array<void*, NumOutput> out_dev_buffers, ElementwiseOperation elementwise_op) = 0;

  virtual std::unique_ptr<BaseInvoker> MakeInvokerPointer() = 0;
};

template <typename InDataTypeTuple, typename OutDataTypeTuple, typename ElementwiseOperation,
          index_t NumDim>
using DeviceElementwisePtr = std::unique_ptr<
    DeviceElementwise<InDataTypeTuple, OutDataTypeTuple, ElementwiseOperation, NumDim>>;

}  // namespace ck::tensor_operation::device
