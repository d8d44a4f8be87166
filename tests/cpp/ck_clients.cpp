// The host side of namespace ck, used as upstream's own programs use it.
#include "ck/ck.hpp"
#include "ck/library/reference_tensor_operation/cpu/reference_elementwise.hpp"
#include "ck/library/tensor_operation_instance/gpu/batchnorm_infer.hpp"
#include "ck/library/tensor_operation_instance/gpu/permute_scale.hpp"
#include "ck/library/tensor_operation_instance/gpu/transpose_3d.hpp"
#include "ck/library/utility/algorithm.hpp"
#include "ck/library/utility/check_err.hpp"
#include "ck/library/utility/device_memory.hpp"
#include "ck/library/utility/host_tensor.hpp"
#include "ck/library/utility/host_tensor_generator.hpp"
#include "ck/library/utility/literals.hpp"
#include "ck/tensor_operation/gpu/device/tensor_layout.hpp"
#include "hip/hip_runtime.h"
// Last, so that the others must bring in all that they promise.
#include "check.hpp"

#if !defined(CK_ENABLE_FP16) || !defined(CK_ENABLE_FP32)
#error "programs would skip their work"
#endif

using namespace ck::literals;
using ck::half_t;
using ck::index_t;
using Sizes = std::vector<size_t>;
namespace device = ck::tensor_operation::device;
namespace op = ck::tensor_operation::element_wise;

namespace with_both_namespaces {
using namespace ck;
using namespace ck::tensor_operation;
using Reference = host::ReferenceElementwise<1, float, float, element_wise::ScaleScaleRelu>;
}  // namespace with_both_namespaces

/// What `f` writes to standard error.
template <typename F>
std::string errors_of(F f) {
  std::ostringstream text;
  auto* const usual = std::cerr.rdbuf(text.rdbuf());
  f();
  std::cerr.rdbuf(usual);
  return text.str();
}

TEST(hip_calls_move_bytes) {
  int* memory = nullptr;
  void* untyped = nullptr;
  int values[4] = {1, 2, 3, 4};
  HIP_CHECK_ERROR(hipMalloc(&memory, sizeof values));
  hip_check_error(hipMemcpy(memory, values, sizeof values, hipMemcpyHostToDevice));
  CHECK(hipMemset(memory + 1, 0xff, 8) == hipSuccess && hipDeviceSynchronize() == hipSuccess);
  CHECK(hipMemcpy(values, memory, sizeof values, hipMemcpyDeviceToHost) == hipSuccess);
  CHECK(values[0] == 1 && values[1] == -1 && values[2] == -1 && values[3] == 4);
  CHECK(reinterpret_cast<uintptr_t>(memory) % 256 == 0 && hipFree(memory) == hipSuccess);
  CHECK_THROWS(std::runtime_error, HIP_CHECK_ERROR(hipMalloc(&untyped, ~0_uz)));
  CHECK(hipFree(nullptr) == hipSuccess && hipGetLastError() == hipSuccess);
}

TEST(device_memory) {
  DeviceMem memory;
  std::vector<short> values(7, 1);
  CHECK_THROWS(std::runtime_error, memory.ToDevice(values.data()));
  memory.Realloc(14);
  memory.SetValue<short>(9);
  memory.ToDevice(values.data(), 4);
  const DeviceMem moved = std::move(memory);
  moved.FromDevice(values.data());
  CHECK(moved.GetBufferSize() == 14 && values == std::vector<short>{1, 1, 9, 9, 9, 9, 9});
  moved.SetZero();
  moved.FromDevice(values.data(), 12);
  CHECK(values == std::vector<short>{0, 0, 0, 0, 0, 0, 9});
  CHECK_THROWS(std::runtime_error, moved.SetValue(1.0f));
  CHECK_THROWS(std::runtime_error, moved.ToDevice(values.data(), 15));
  CHECK_THROWS(std::runtime_error, DeviceMem(~0_zu));
  DeviceMem(0).ToDevice(nullptr);
}

TEST(host_descriptors) {
  std::ostringstream text;
  text << HostTensorDescriptor({3, 4});
  CHECK(text.str() == "dim 2, lengths {3, 4}, strides {4, 1}");
  const size_t length = 5;
  const HostTensorDescriptor line({length}, {2}), mixed({length, 3}, {7, 1_uz});
  CHECK(line.GetLengths() == Sizes{5} && line.GetElementSpaceSize() == 9);
  CHECK(mixed.GetElementSize() == 15 && mixed.GetOffsetFromMultiIndex(2, 1l) == 15);
  const HostTensorDescriptor empty(std::array<index_t, 2>{0, 3}, std::vector<long>{9, 2});
  CHECK(empty.GetElementSize() == 0 && empty.GetElementSpaceSize() == 5);
  CHECK(HostTensorDescriptor(std::array<index_t, 3>{2, 3, 4}).GetStrides() == Sizes{12, 4, 1});
  CHECK_THROWS(std::invalid_argument, HostTensorDescriptor({2, 3}, {1}));
  CHECK_THROWS(std::invalid_argument, HostTensorDescriptor({2, -3}));
  CHECK_THROWS(std::length_error, Tensor<char>({1_uz << 40, 1_uz << 40}));
}

TEST(host_tensors) {
  Tensor<int> t({2, 3}, {1, 4});
  int count = 0;
  t.ForEach([&](auto& self, auto index) { self(index) = ++count; });
  CHECK(t.mData == std::vector<int>{1, 4, 0, 0, 2, 5, 0, 0, 3, 6} && t(1, 2_uz) == 6);
  t.GenerateTensorValue([](size_t i, size_t j) { return 10 * i + j; }, 8);
  const Tensor<half_t> halves = t.CopyAsType<half_t>();
  CHECK(halves({1, 2}) == 12 && halves.GetElementSpaceSizeInBytes() == 20);
  std::ostringstream text;
  LogRangeAsType<float>(text, halves, ",") << ';';
  LogRange(text, t.GetLengths(), " x ");
  CHECK(text.str() == "0,10,0,0,1,11,0,0,2,12;2 x 3");
  CHECK_THROWS(std::invalid_argument, t(1));
  CHECK_THROWS(std::runtime_error,
               Tensor<int>(Sizes(13, 1)).GenerateTensorValue(GeneratorTensor_1<int>{}));

  std::array<index_t, 2> lengths;
  ck::ranges::copy(t.GetLengths(), lengths.begin());
  ck::ranges::transform(lengths, lengths.begin(), std::negate());
  ck::ranges::fill(t, 7);
  CHECK(lengths[1] == -3 && t.data()[2] == 7);
}

TEST(generators) {
  Tensor<float> t(Sizes(12, 2));
  const auto range_of = [&](auto generator) {
    t.GenerateTensorValue(generator);
    const auto [least, most] = std::minmax_element(t.begin(), t.end());
    return std::pair(*least, *most);
  };
  CHECK(range_of(GeneratorTensor_2<float>{-5, 5}) == std::pair(-5.f, 4.f));
  const auto [least, most] = range_of(GeneratorTensor_3<float>{-0.5, 2.0});
  CHECK(-0.5 <= least && least < -0.49 && 1.99 < most && most <= 2);
  CHECK(range_of(GeneratorTensor_1<float>{3}) == std::pair(3.f, 3.f));
  CHECK(range_of(GeneratorTensor_0<float>{}) == std::pair(0.f, 0.f));
}

TEST(check_err_holds_its_bounds) {
  using ck::utils::check_err;
  using Floats = std::vector<float>;
  using Longs = std::vector<int64_t>;
  errors_of([] {
    CHECK(check_err(Floats{1000.009f, 2e-6f}, Floats{1000, 0}));
    CHECK(!check_err(Floats{1000.011f}, Floats{1000}) && !check_err(Floats{4e-6f}, Floats{0}));
    CHECK(!check_err(Floats{INFINITY}, Floats{INFINITY}) && !check_err(Floats{NAN}, Floats{NAN}));
    CHECK(!check_err(Floats{1}, Floats{1, 1}));
    CHECK(check_err(std::vector<half_t>{1.001}, std::vector<half_t>{1}));
    CHECK(!check_err(std::vector<half_t>{1.003}, std::vector<half_t>{1}));
    CHECK(!check_err(Longs{INT64_MAX}, Longs{INT64_MAX - 1}, "", 1));
    CHECK(check_err(Longs{-1}, Longs{1}, "", 0, 2) &&
          !check_err(Longs{INT64_MIN}, Longs{INT64_MAX}, "", 0, 2));
  });
  CHECK(errors_of([] { check_err(std::vector<int8_t>(6, 65), std::vector<int8_t>(6), "No"); }) ==
        "No out[0] != ref[0]: 65 != 0\nNo out[1] != ref[1]: 65 != 0\nNo out[2] != ref[2]: 65 != 0\n"
        "No out[3] != ref[3]: 65 != 0\n6 of 6 values are wrong\n");
}

template <typename Op>
using Factory = device::instance::DeviceOperationInstanceFactory<Op>;

/// Reverses the order of three axes in memory. Gives how many instances support that.
int permute_with_each_instance(std::array<index_t, 3> lengths) {
  const auto [n, h, w] = lengths;
  const std::array<index_t, 3> in_strides{h * w, w, 1}, out_strides{1, n, n * h};
  std::array<Tensor<half_t>, 1> inputs{Tensor<half_t>(lengths, in_strides)};
  Tensor<half_t> expected(lengths, out_strides), actual(expected.mDesc);
  inputs[0].GenerateTensorValue(GeneratorTensor_3<half_t>{-9, 9});
  using Reference = ck::tensor_operation::host::ReferenceElementwise<1, half_t, half_t, op::Scale>;
  Reference::MakeInvoker().Run(Reference::MakeArgument(inputs, expected, op::Scale(2)));
  CHECK(expected(n - 1, 0, w - 1) == 2 * inputs[0](n - 1, 0, w - 1));

  const DeviceMem in(sizeof(half_t) * actual.size()), out(in.GetBufferSize());
  in.ToDevice(inputs[0].data());
  int supported = 0;
  using Halves = ck::Tuple<half_t>;
  for (const auto& instance :
       Factory<device::DeviceElementwise<Halves, Halves, op::Scale, 3>>::GetInstances()) {
    const auto argument =
        instance->MakeArgumentPointer(lengths, {in_strides}, {out_strides}, {in.GetDeviceBuffer()},
                                      {out.GetDeviceBuffer()}, op::Scale(2));
    if (!instance->IsSupportedArgument(argument.get())) continue;
    out.SetValue(half_t(99));
    instance->MakeInvokerPointer()->Run(argument.get(), StreamConfig{nullptr, false});
    out.FromDevice(actual.data());
    CHECK(ck::utils::check_err(actual, expected, "permute", 0, 0));
    supported += 1;
  }
  return supported;
}

TEST(the_factorys_instances_agree_with_the_reference) {
  CHECK(permute_with_each_instance({36, 5, 72}) == 2);
  CHECK(permute_with_each_instance({301, 3, 37}) == 1);
  CHECK(permute_with_each_instance({1, 1, 1}) == 1);
}

TEST(the_factory_normalises_by_channel) {
  using Ins = ck::Tuple<float, float, float, float, float>;
  using Op = device::DeviceElementwise<Ins, ck::Tuple<float>, op::NormalizeInInfer, 2>;
  const check::Buffer<float> x(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8}), y(8, 0), four(4, 4);
  const check::Buffer<float> mean(std::vector<float>{1, 2, 3, 4});
  const std::array<index_t, 2> dense{4, 1}, shared{0, 1};
  const auto instance = std::move(Factory<Op>::GetInstances().back());
  const auto argument =
      instance->MakeArgumentPointer({2, 4}, {dense, shared, shared, shared, shared}, {dense},
                                    {x.data(), mean.data(), four.data(), four.data(), mean.data()},
                                    {y.data()}, op::NormalizeInInfer(0));
  instance->MakeInvokerPointer()->Run(argument.get());
  CHECK(y.Fetch() == std::vector<float>{1, 2, 3, 4, 9, 10, 11, 12});
}

TEST(the_reference_refuses_an_input_that_is_too_small) {
  using Reference = ck::tensor_operation::host::ReferenceElementwise<2, int, int, op::Add>;
  const std::array<Tensor<int>, 2> inputs{Tensor<int>({3}), Tensor<int>({2})};
  Tensor<int> sum({3});
  const auto argument = Reference::MakeArgument(inputs, sum, {});
  CHECK_THROWS(std::invalid_argument, Reference().MakeInvokerPointer()->Run(&argument));
}
