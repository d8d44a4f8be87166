// A kernel written in CK's vocabulary: each pixel becomes the sum of the 3 x 3 around it, and the
// result is stored transposed. The descriptors do the padding and the transpose, so the kernel has
// no test of an edge. nvcc builds it for the GPU, and any other compiler for the CPU.
#include <cstdio>
#include <exception>
#include <memory>

#include "ck/host_utility/kernel_launch.hpp"
#include "ck/tensor_description/tensor_descriptor_helper.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"

using ck::index_t;
using ck::make_tuple;
using ck::Number;
using ck::Sequence;

/// One thread to a pixel, and one block to a row.
template <typename InDesc, typename OutDesc>
__global__ void box_filter(InDesc in_desc, const float* in, OutDesc out_desc, float* out) {
  using ck::AddressSpaceEnum;
  using Order = Sequence<0, 1>;
  using Copy = ck::tensor_operation::element_wise::PassThrough;
  const auto pixel = ck::make_multi_index(ck::get_block_1d_id(), ck::get_thread_local_1d_id());
  const auto in_buf =
      ck::make_dynamic_buffer<AddressSpaceEnum::Global>(in, in_desc.GetElementSpaceSize());
  auto out_buf =
      ck::make_dynamic_buffer<AddressSpaceEnum::Global>(out, out_desc.GetElementSpaceSize());

  constexpr auto window_desc =
      ck::make_naive_tensor_descriptor_packed(make_tuple(Number<3>{}, Number<3>{}));
  ck::StaticBuffer<AddressSpaceEnum::Vgpr, float, 9, true> window;
  ck::ThreadwiseTensorSliceTransfer_v2<float, float, InDesc, decltype(window_desc), Sequence<3, 3>,
                                       Order, 1, 1, 1, true>
      load(in_desc, pixel);
  load.Run(in_desc, in_buf, window_desc, Sequence<0, 0>{}, window);

  ck::static_for<1, 9, 1>{}([&](auto i) { window(Number<0>{}) += window[i]; });

  ck::ThreadwiseTensorSliceTransfer_v1r3<float, float, decltype(window_desc), OutDesc, Copy,
                                         Sequence<1, 1>, Order, 1, 1,
                                         ck::InMemoryDataOperationEnum::Set, 1, true>
      store(out_desc, pixel, Copy{});
  store.Run(window_desc, Sequence<0, 0>{}, window, out_desc, out_buf);
}

/// Memory that both the host and a kernel can use.
auto allocate(index_t count) {
#if defined(__CUDACC__)
  float* data = nullptr;
  ck::platform::check(cudaMallocManaged(&data, count * sizeof(float)));
  return std::shared_ptr<float[]>(data, cudaFree);
#else
  return std::shared_ptr<float[]>(new float[count]);
#endif
}

int main() try {
  const index_t rows = 37, columns = 53;
  const auto in = allocate(rows * columns), out = allocate(rows * columns);
  for (index_t i = 0; i < rows * columns; ++i) in[i] = static_cast<float>(i * 7 % 31);

  const auto lengths = make_tuple(rows, columns);
  const auto each = make_tuple(Sequence<0>{}, Sequence<1>{});
  auto in_desc = ck::transform_tensor_descriptor(
      ck::make_naive_tensor_descriptor_packed(lengths),
      make_tuple(ck::make_pad_transform(rows, 1, 1), ck::make_pad_transform(columns, 1, 1)), each,
      each);
  auto out_desc = ck::make_naive_tensor_descriptor(lengths, make_tuple(1, rows));

  StreamConfig config;
  config.time_kernel_ = true;  // which also waits for the result
  const float milliseconds =
      launch_and_time_kernel(config, box_filter<decltype(in_desc), decltype(out_desc)>, rows,
                             columns, 0, in_desc, in.get(), out_desc, out.get());

  index_t right = 0;
  for (index_t row = 0; row < rows; ++row) {
    for (index_t column = 0; column < columns; ++column) {
      float sum = 0;
      for (index_t k = 0; k < 9; ++k) {
        const index_t r = row + k / 3 - 1, c = column + k % 3 - 1;
        if (0 <= r && r < rows && 0 <= c && c < columns) sum += in[r * columns + c];
      }
      right += out[column * rows + row] == sum;
    }
  }
  std::printf("%d of %d pixels are right, in %.3f ms\n", right, rows * columns, milliseconds);
  return right == rows * columns ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\nWithout a GPU, configure with -DUSE_CUDA=OFF.\n", error.what());
  return 1;
}
