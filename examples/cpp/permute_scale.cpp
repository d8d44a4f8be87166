// A program in the manner of CK's own: it scales a tensor while moving it from NCHW to NHWC, with
// each instance that supports the problem, and checks the result against the reference operator.
#include "ck/library/tensor_operation_instance/gpu/permute_scale.hpp"
#include "ck/library/reference_tensor_operation/cpu/reference_elementwise.hpp"
#include "ck/library/utility/check_err.hpp"
#include "ck/library/utility/device_memory.hpp"
#include "ck/library/utility/host_tensor.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"

namespace device = ck::tensor_operation::device;
using ck::tensor_operation::element_wise::Scale;
using DeviceOp = device::DeviceElementwise<ck::Tuple<float>, ck::Tuple<float>, Scale, 4>;
using Reference = ck::tensor_operation::host::ReferenceElementwise<1, float, float, Scale>;

int main() {
  constexpr ck::index_t N = 4, C = 32, H = 28, W = 28;
  const std::array<ck::index_t, 4> lengths{N, C, H, W};
  const std::array<ck::index_t, 4> nchw{C * H * W, H * W, W, 1}, nhwc{H * W * C, 1, W * C, C};

  std::array<Tensor<float>, 1> inputs{Tensor<float>(lengths, nchw)};
  Tensor<float> expected(lengths, nhwc), result(lengths, nhwc);
  inputs[0].GenerateTensorValue(GeneratorTensor_3<float>{-1, 1});
  Reference::MakeInvoker().Run(Reference::MakeArgument(inputs, expected, Scale(2)));

  const DeviceMem in(inputs[0].GetElementSpaceSizeInBytes()), out(in.GetBufferSize());
  in.ToDevice(inputs[0].data());

  int right = 0;
  const auto instances = device::instance::DeviceOperationInstanceFactory<DeviceOp>::GetInstances();
  for (const auto& instance : instances) {
    const auto argument = instance->MakeArgumentPointer(
        lengths, {nchw}, {nhwc}, {in.GetDeviceBuffer()}, {out.GetDeviceBuffer()}, Scale(2));
    if (!instance->IsSupportedArgument(argument.get())) continue;
    out.SetZero();
    instance->MakeInvokerPointer()->Run(argument.get());
    out.FromDevice(result.data());
    if (!ck::utils::check_err(result, expected)) return 1;
    right += 1;
  }
  std::cout << right << " of " << instances.size() << " instances are right for " << result.mDesc
            << '\n';
  return right > 0 ? 0 : 1;
}
