// One instance of each kernel, for NVRTC, which has no standard library.
#include "ck/engine/gpu/gridwise_lds_permute.hpp"
#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"

namespace ck {

using Each = Tuple<Sequence<0>, Sequence<1>>;
using Desc = decltype(transform_tensor_descriptor(
    make_naive_tensor_descriptor(make_tuple(1, 1, 1), make_tuple(1, 1, 1)),
    make_tuple(make_merge_transform(make_tuple(1, 1)), make_right_pad_transform(1, 1)),
    Tuple<Sequence<0, 1>, Sequence<2>>{}, Each{}));
using Descs = Tuple<Desc>;
using Ins = Tuple<const float*>;
using Outs = Tuple<float*>;
using Map = BlockToCTileMap_M00_N0_M01Adapt<32, 32>;
using Gelu = tensor_operation::element_wise::Gelu;
using Move = tensor_operation::element_wise::PassThrough;
using Gridwise = GridwiseElementwise<Descs, Descs, Ins, Outs, Map, Gelu, 64, 32, 32, 4, 4,
                                     Sequence<0, 1>, Sequence<4>, Sequence<4>, 1, 0>;

template __global__ void kernel_elementwise<Gridwise>(const __grid_constant__ Descs,
                                                      const __grid_constant__ Descs, Ins, Outs, Map,
                                                      Gelu);
template __global__ void kernel_elementwise_dual<Gridwise>(const __grid_constant__ Descs,
                                                           const __grid_constant__ Descs,
                                                           const __grid_constant__ Descs,
                                                           const __grid_constant__ Descs, Ins, Ins,
                                                           Outs, Outs, Map, Map, Gelu, index_t);
template __global__ void kernel_batched_elementwise<Gridwise>(const __grid_constant__ Descs,
                                                              const __grid_constant__ Descs, Ins,
                                                              Outs, Map, Gelu, index_t,
                                                              detail::BatchStrides<1>,
                                                              detail::BatchStrides<1>);
template __global__ void kernel_lds_permute<GridwiseLdsPermute<half_t, half_t, Move>>(
    const __grid_constant__ LdsPermuteProblem, const half_t*, half_t*, Move);

__global__ void threadwise(Desc desc, const float* in, float* out) {
  constexpr auto row = make_naive_tensor_descriptor_packed(make_tuple(Number<1>{}, Number<4>{}));
  using Row = decltype(row);
  using Slice = Sequence<1, 4>;
  using Order = Sequence<0, 1>;
  constexpr Sequence<0, 0> zero;
  const auto origin = make_multi_index(get_thread_global_1d_id(), 0);
  const auto src = make_dynamic_buffer<AddressSpaceEnum::Global>(in, desc.GetElementSpaceSize());
  auto dst = make_dynamic_buffer<AddressSpaceEnum::Global>(out, desc.GetElementSpaceSize());
  StaticBuffer<AddressSpaceEnum::Vgpr, float, 4, true> own, swizzled;

  ThreadwiseTensorSliceTransfer_v2<float, float, Desc, Row, Slice, Order, 1, 4, 1, true>(desc,
                                                                                         origin)
      .Run(desc, src, row, zero, own);
  ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow<float, float, Row, Row, Move, Slice, Order,
                                                        1, 4, true>(origin)
      .Run(row, zero, own, row, zero, swizzled);
  ThreadwiseTensorSliceTransfer_v1r3<float, float, Row, Desc, Move, Slice, Order, 1, 4,
                                     InMemoryDataOperationEnum::AtomicAdd, 1, true>(desc, origin,
                                                                                    {})
      .Run(row, zero, swizzled, desc, dst);
}

template <typename T, index_t Width>
__global__ void odd_width(T* data, index_t size) {
  using Vector = raw_vector_t<T, Width>;
  const auto buffer = make_dynamic_buffer<AddressSpaceEnum::Global>(data, size);
  buffer.Set(0, true, buffer.template Get<Vector>(Width, true));
}
template __global__ void odd_width<int8_t, 3>(int8_t*, index_t);
template __global__ void odd_width<half_t, 6>(half_t*, index_t);
template __global__ void odd_width<float, 3>(float*, index_t);

}  // namespace ck
