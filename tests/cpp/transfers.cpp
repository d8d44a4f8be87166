// The transfers, where upstream has no vectors or gives wrong answers.
#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v4r2.hpp"
#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v7r2.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"
#include "ck_support.hpp"

template <typename T>
std::vector<T> scrambled(index_t size) {
  std::vector<T> values;
  for (index_t i = 0; i < size; ++i) values.push_back(T(1 + i * 37 % 113));
  return values;
}

/// A box of 4 x 16 x 16 whose dimension `Fastest` has stride 1.
template <index_t Fastest>
CK_HOST_DEVICE auto box() {
  using Strides = Tuple<Sequence<1, 4, 64>, Sequence<256, 1, 16>, Sequence<256, 16, 1>>;
  return make_naive_tensor_descriptor(make_tuple(4, 16, 16),
                                      to_multi_index(Strides{}[Number<Fastest>{}]));
}

/// Four of six threads copy the box in two halves, reading both before they write either.
template <bool IsV7, typename T, typename SrcOrder, typename DstOrder, index_t SrcDim,
          index_t DstDim, index_t SrcWidth, index_t DstWidth, index_t Reset>
__global__ void copy_box(const T* src, T* dst) {
  const auto src_desc = box<SrcDim>();
  const auto dst_desc = box<DstDim>();
  const auto srcs = tie(src_desc);
  const auto dsts = tie(dst_desc);
  using Group = ThisThreadBlock<6>;
  using Half = Sequence<4, 8, 16>;
  using Cluster = Sequence<1, 2, 2>;
  using Arrange = Sequence<2, 0, 1>;
  using Flags = Sequence<Reset>;
  using Transfer = conditional_t<
      IsV7,
      ThreadGroupTensorSliceTransfer_v7r2<Group, Tuple<T>, Tuple<T>, decltype(srcs), decltype(dsts),
                                          op::PassThrough, Sequence<0>, Half, Cluster, Arrange,
                                          SrcOrder, DstOrder, SrcDim, DstDim, SrcWidth, DstWidth,
                                          Flags, Flags, 2>,
      ThreadGroupTensorSliceTransfer_v4r2<
          Group, op::PassThrough, Sequence<0>, Half, Cluster, Arrange, Tuple<T>, Tuple<T>,
          decltype(srcs), decltype(dsts), SrcOrder, DstOrder, SrcDim, DstDim, Sequence<SrcWidth>,
          Sequence<DstWidth>, Sequence<1>, Sequence<1>, Flags, Flags, 2>>;

  const auto src_bufs = make_tuple(make_dynamic_buffer<kGlobal>(src, 1024));
  auto dst_buf = make_dynamic_buffer<kGlobal>(dst, 1024);
  Transfer transfer(srcs, make_tuple(make_multi_index(0, 0, 0)), dsts,
                    make_tuple(make_multi_index(0, 8, 0)), {});
  transfer.RunRead(srcs, src_bufs, I0);
  transfer.MoveSrcSliceWindow(srcs, make_multi_index(0, 8, 0));
  transfer.RunRead(srcs, src_bufs, I1);
  transfer.RunWrite(dsts, tie(dst_buf), I1);
  transfer.MoveDstSliceWindow(dsts, I0, make_multi_index(0, -8, 0));
  transfer.RunWrite(dsts, tie(dst_buf), I0);
}

template <bool IsV7, typename T, typename SrcOrder, typename DstOrder, index_t SrcDim,
          index_t DstDim, index_t SrcWidth, index_t DstWidth, index_t Reset>
void check_box() {
  const auto values = scrambled<T>(1024);
  const check::Buffer<T> src(values), dst(1024, T(-1));
  check::launch(copy_box<IsV7, T, SrcOrder, DstOrder, SrcDim, DstDim, SrcWidth, DstWidth, Reset>, 1,
                6, src.data(), dst.data());
  const auto result = dst.Fetch();
  for (index_t n = 0; n < 1024; ++n) {
    const index_t i = n / 256, j = n / 16 % 16, k = n % 16;
    const index_t offsets[] = {i + 4 * j + 64 * k, 256 * i + j + 16 * k, n};
    CHECK(result[offsets[DstDim]] == values[offsets[SrcDim]]);
  }
}

TEST(v4r2_takes_any_order_and_width) {
  check_box<false, int8_t, Sequence<0, 1, 2>, Sequence<2, 1, 0>, 2, 0, 8, 4, 0>();
  check_box<false, half_t, Sequence<1, 2, 0>, Sequence<2, 0, 1>, 1, 2, 4, 8, 1>();
  check_box<false, float, Sequence<2, 0, 1>, Sequence<1, 0, 2>, 2, 2, 8, 4, 0>();
}

TEST(v7r2_takes_any_order_and_width) {
  check_box<true, float, Sequence<1, 2, 0>, Sequence<2, 0, 1>, 2, 1, 8, 4, 0>();
}

/// Gives the number of lanes that it was called with, and adds its inputs.
struct CountLanes {
  static constexpr bool is_pack2_invocable = true, is_pack4_invocable = true;
  static constexpr bool is_pack8_invocable = false;

  template <typename X>
  CK_HOST_DEVICE void operator()(X& y, const X& a, const X& b) const {
    y = a + b + 1000.f * (sizeof(X) / sizeof(float));
  }
};

template <index_t Width, index_t Lanes>
CK_HOST_DEVICE void check_packs() {
  float a[16], b[16], y[16];
  for (index_t i = 0; i < 16; ++i) a[i] = i, b[i] = 20 * i, y[i] = -1;
  const auto srcs = make_tuple(padded_matrix(2, 8, 8, 1), padded_matrix(1, 8, 8, 1));
  const auto dsts = make_tuple(static_packed<2, 8>());
  const auto zero = make_multi_index(0, 0);
  ThreadwiseTensorSliceTransfer_v7r2<
      Tuple<float, float>, Tuple<float>, decltype(srcs), decltype(dsts), CountLanes, Sequence<0>,
      Sequence<2, 8>, Sequence<0, 1>, Sequence<0, 1>, 1, 1, Width, 4, Sequence<0, 0>, Sequence<0>>
      transfer(srcs, make_tuple(zero + 5, zero), dsts, make_tuple(zero + 5), {});
  transfer.SetSrcSliceOrigins(srcs, make_tuple(zero, zero));
  transfer.SetDstSliceOrigins(dsts, make_tuple(zero));
  auto view = [](float* p) { return make_dynamic_buffer<AddressSpaceEnum::Generic>(p, 16); };
  transfer.Run(srcs, make_tuple(view(a), view(b)), dsts, make_tuple(view(y)));
  for (index_t i = 0; i < 16; ++i) CHECK(y[i] == (i < 8 ? 21 * i + 1000 * Lanes : 0));
}

KERNEL_TEST(v7r2_packs_lanes_and_zeroes_what_is_invalid) {
  check_packs<8, 4>();
  check_packs<2, 2>();
}

KERNEL_TEST(v7r2_writes_several_destinations) {
  float a[2] = {5, 7}, b[2] = {1, 2}, sums[2] = {}, differences[2] = {100, 200};
  const auto descs = make_tuple(static_packed<2>(), static_packed<2>());
  const auto origins = make_tuple(make_multi_index(0), make_multi_index(0));
  using Floats = Tuple<float, float>;
  ThreadwiseTensorSliceTransfer_v7r2<Floats, Floats, decltype(descs), decltype(descs), op::SumDiff,
                                     Sequence<int(InMemory::Set), int(InMemory::Add)>, Sequence<2>,
                                     Sequence<0>, Sequence<0>, 0, 0, 1, 2, Sequence<1, 1>,
                                     Sequence<1, 1>>
      transfer(descs, origins, descs, origins, {});
  auto view = [](float* p) { return make_dynamic_buffer<AddressSpaceEnum::Generic>(p, 2); };
  transfer.Run(descs, make_tuple(view(a), view(b)), descs,
               make_tuple(view(sums), view(differences)));
  CHECK(sums[0] == 6 && sums[1] == 9 && differences[0] == 104 && differences[1] == 205);
}

KERNEL_TEST(v3_honours_its_in_memory_operation) {
  float from[6] = {1.5, 2.5, 3.5, 4.5, 5.5, 6.5};
  int32_t to[6] = {10, 20, 30, 40, 50, 60};
  const auto src = padded_matrix(2, 3, 3, 1), dst = padded_matrix(2, 3, 1, 2);
  using Transfer = ThreadwiseTensorSliceTransfer_v3<Sequence<2, 3>, InMemory::Add, float, int32_t,
                                                    decltype(src), decltype(dst), Sequence<0, 1>,
                                                    Sequence<1, 0>, 1, 0, 3, 2, 1, 1, false, true>;
  CHECK(equal(Transfer::GetSrcCoordinateResetStep(), Sequence<-1, 0>{}));
  CHECK(equal(Transfer::GetDstCoordinateResetStep(), Sequence<0, -2>{}));

  Transfer transfer(src, {0, 0}, dst, {0, 0});
  auto dst_buf = make_dynamic_buffer<kGlobal>(to, 6);
  transfer.RunRead(src, make_dynamic_buffer<kGlobal>(from, 6));
  transfer.RunWrite(dst, dst_buf);
  transfer.RunWrite(dst, dst_buf, Sequence<>{});
  const int32_t expected[] = {12, 28, 34, 50, 56, 72};
  for (index_t i = 0; i < 6; ++i) CHECK(to[i] == expected[i]);
}

KERNEL_TEST(v4_reads_registers_at_the_displacement_alone) {
  constexpr auto src_desc = static_packed<3, 4>();
  constexpr auto dst_desc = static_packed<2, 2>();
  StaticBuffer<kVgpr, float, 12, true> src;
  StaticBuffer<kVgpr, int32_t, 4, true> dst;
  static_for<0, 12, 1>{}([&](auto i) { src(i) = i + 0.5f; });
  const ThreadwiseTensorSliceTransfer_v4<float, int32_t, decltype(src_desc), decltype(dst_desc),
                                         Sequence<2, 2>, Sequence<0, 1>, 1, 2, 1>
      transfer(make_multi_index(1, 1));
  transfer.Run(src_desc, Sequence<1, 2>{}, src, dst_desc, make_tuple(I0, I0), dst);
  CHECK(equal(dst, Sequence<6, 7, 10, 11>{}));
}

template <typename Src, typename Dst>
__global__ void exchange_rows() {
  constexpr auto one = static_packed<1>();
  constexpr auto two = static_packed<2>();
  auto value_of = [](index_t thread) { return static_cast<Src>(thread + 1 / 3.0); };
  auto swizzled = [&](index_t row, index_t c) {
    return Dst(value_of(16 * row + c / 2 + c % 2 * 8));
  };
  const index_t row = get_thread_local_1d_id() / 16, c = get_thread_local_1d_id() % 16;
  StaticBuffer<kVgpr, Src, 1, true> src;
  StaticBuffer<kVgpr, Dst, 2, true> dst;
  src(I0) = value_of(get_thread_local_1d_id());

  ThreadwiseTensorSliceTransfer_StaticToStatic_InterRow<Src, Dst, decltype(one), decltype(two),
                                                        op::PassThrough, Sequence<1>, Sequence<0>,
                                                        0, 1, 0x89abcdef, 0x01234567, true>(
      make_multi_index(0))
      .Run(one, Sequence<0>{}, src, two, Sequence<0>{}, dst);
  CHECK(dst[I0] == swizzled(row & ~1, row % 2 == 0 ? c : 15 - c));
  CHECK(dst[I1] == swizzled(row | 1, row % 2 == 1 ? c : 15 - c));

  ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow<
      Src, Dst, decltype(one), decltype(two), op::Neg, Sequence<1>, Sequence<0>, 0, 1, true>(
      make_multi_index(0))
      .Run(one, Sequence<0>{}, src, two, Sequence<1>{}, dst);
  CHECK(dst[I1] == -swizzled(row, c));
}

TEST(lane_exchanges_move_values_exactly_in_every_warp) {
  check::launch(exchange_rows<double, double>, 2, 96);
  check::launch(exchange_rows<int32_t, float>, 1, 64);
  check::launch(exchange_rows<half_t, float>, 1, 32);
}

/// `numbers` holds the rows, the columns, an origin, a step and three offsets. Runs, moves, runs,
/// sets the origin and runs, giving four rows of six each time.
template <bool Reset, bool AsNaN>
__global__ void gather(const half_t* src, const index_t* numbers, float* out) {
  const auto desc = padded_matrix(numbers[0], numbers[1], numbers[1], 1);
  const auto origin = make_multi_index(numbers[2], numbers[3]);
  const auto src_buf = make_dynamic_buffer<kGlobal>(src, desc.GetElementSpaceSize(), half_t(-7));
  constexpr auto dst_desc = static_packed<4, 6>();
  ThreadwiseTensorSliceTransfer_v2_gather<half_t, float, decltype(desc), decltype(dst_desc),
                                          Sequence<1, 4>, Sequence<0, 1>, 1, 2, 1, Reset, 3, AsNaN>
      transfer(desc, origin, {numbers[6], numbers[7], numbers[8]});
  for (index_t run = 0; run < 3; ++run) {
    if (run == 1) transfer.MoveSrcSliceWindow(desc, make_multi_index(numbers[4], numbers[5]));
    if (run == 2) transfer.SetSrcSliceOrigin(desc, origin);
    StaticBuffer<kVgpr, float, 24, true> dst;
    dst.Set(-1);
    transfer.Run(desc, src_buf, dst_desc, make_tuple(I1, I2), dst);
    static_for<0, 24, 1>{}([&](auto i) { out[24 * run + i] = dst[i]; });
  }
}

SERVICE(gather_rows) {
  const check::Buffer src(check::receive<half_t>());
  const check::Buffer numbers(check::receive<index_t>());
  for (auto kernel : {gather<true, false>, gather<false, true>}) {
    const check::Buffer<float> out(72, 0);
    check::launch(kernel, 1, 1, src.data(), numbers.data(), out.data());
    check::send(out.Fetch());
  }
}
