// Gives a program every tuning of an operator, from which it takes one that supports its problem.
#pragma once

#include "ck/host_utility/hip_check_error.hpp"
#include "ck/host_utility/standard_headers.hpp"
#include "ck/library/tensor_operation_instance/add_device_operation_instance.hpp"
#include "ck/tensor_operation/gpu/device/impl/device_elementwise_dynamic_vector_dims_impl.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"

namespace ck::tensor_operation::device::instance {

template <typename DeviceOp, typename Tag = void>
struct DeviceOperationInstanceFactory;

/// For any types, functor and rank. The last tuning has no vectors, and so supports any strides.
template <typename Ins, typename Outs, typename Operation, index_t NumDim>
struct DeviceOperationInstanceFactory<DeviceElementwise<Ins, Outs, Operation, NumDim>> {
  using DeviceOp = DeviceElementwise<Ins, Outs, Operation, NumDim>;

  static std::vector<std::unique_ptr<DeviceOp>> GetInstances() {
    std::vector<std::unique_ptr<DeviceOp>> instances;
    add_device_operation_instances(instances, std::tuple<Tuning<4>, Tuning<1>>{});
    return instances;
  }

 private:
  template <index_t Width>
  using Tuning = DeviceElementwiseImpl<Ins, Outs, Operation, NumDim, 64, 32, 32, 4, 4,
                                       Sequence<1, 0>, uniform_sequence_gen_t<Ins::Size(), Width>,
                                       uniform_sequence_gen_t<Outs::Size(), Width>>;
};

}  // namespace ck::tensor_operation::device::instance
