// The element-wise kernels and DeviceElementwiseImpl, run for the models in test_laws.py.
#include "ck/tensor_operation/gpu/device/impl/device_elementwise_dynamic_vector_dims_impl.hpp"
#include "ck_support.hpp"

using Matrix = decltype(padded_matrix(0, 0, 0, 0));
using Matrices = Tuple<Matrix, Matrix>;
using Ins = Tuple<const float*, const half_t*>;
using Outs = Tuple<float*, double*>;
using TileMap = BlockToCTileMap_M00_N0_M01Adapt<4, 8>;
using Gridwise = GridwiseElementwise<Matrices, Matrices, Ins, Outs, TileMap, op::SumDiff, 10, 4, 8,
                                     2, 2, Sequence<1, 0>, Sequence<1, 1>, Sequence<1, 1>, 1, 0>;

/// Two row-major inputs and two column-major outputs.
struct Problem {
  void Send() const {
    check::send(sum.Fetch());
    check::send(difference.Fetch());
  }
  Matrices Describe(index_t row_stride, index_t column_stride) const {
    const Matrix matrix = padded_matrix(shape[0], shape[1], row_stride, column_stride);
    return {matrix, matrix};
  }

  std::vector<index_t> shape = check::receive<index_t>();
  check::Buffer<float> a{check::receive<float>()};
  check::Buffer<half_t> b{check::receive<half_t>()};
  check::Buffer<float> sum{check::receive<float>()};
  check::Buffer<double> difference{check::receive<double>()};

  Matrices in_descs = Describe(shape[1], 1), out_descs = Describe(1, shape[0]);
  Ins ins{a.data(), b.data()};
  Outs outs{sum.data(), difference.data()};
  TileMap map{shape[0], shape[1], 2};
  index_t tiles = TileMap::CalculateGridSize(shape[0], shape[1]);
};

SERVICE(plain) {
  const Problem p;
  check::launch(kernel_elementwise<Gridwise, Matrices, Matrices, Ins, Outs, TileMap, op::SumDiff>,
                p.tiles, 10, p.in_descs, p.out_descs, p.ins, p.outs, p.map, op::SumDiff{});
  p.Send();
}

// A's inputs have a descriptor type of their own, without pads: only the range guard protects them.
SERVICE(dual) {
  const Problem a, b;
  const auto packed = make_naive_tensor_descriptor_packed(make_tuple(a.shape[0], a.shape[1]));
  auto a_descs = make_tuple(packed, packed);
  check::launch(kernel_elementwise_dual<Gridwise, decltype(a_descs), Matrices, Matrices, Matrices,
                                        Ins, Outs, TileMap, TileMap, op::SumDiff>,
                a.tiles + b.tiles, 10, a_descs, b.in_descs, a.out_descs, b.out_descs, a.ins, b.ins,
                a.outs, b.outs, a.map, b.map, op::SumDiff{}, a.tiles);
  a.Send();
  b.Send();
}

SERVICE(batched) {
  const Problem p;
  const auto n = check::receive<index_t>();  // the batch count, then each tensor's stride
  check::launch(kernel_batched_elementwise<Gridwise, Matrices, Matrices, Ins, Outs, TileMap,
                                           op::SumDiff, 2, 2>,
                n[0] * p.tiles, 10, p.in_descs, p.out_descs, p.ins, p.outs, p.map, op::SumDiff{},
                n[0], std::array<index_t, 2>{n[1], n[2]}, std::array<index_t, 2>{n[3], n[4]});
  p.Send();
}

struct CheckBatchOffsets {
  template <typename Pointers>
  CK_HOST_DEVICE static void Run(int, int, Pointers in, Pointers out, int, const char* base) {
    CHECK(in[I0] - base == long_index_t{INT32_MAX} * (get_block_1d_id() / 2) && out[I0] == base);
  }
};

TEST(batch_offsets_have_64_bits) {
  const check::Buffer<char> base(1, 0);
  using Pointers = Tuple<const char*>;
  check::launch(kernel_batched_elementwise<CheckBatchOffsets, int, int, Pointers, Pointers, int,
                                           const char*, 1, 1>,
                8, 1, 0, 0, Pointers(base.data()), Pointers(base.data()), 0, base.data(), 4,
                std::array<index_t, 1>{INT32_MAX}, std::array<index_t, 1>{0});
}

template <index_t Rank>
using Negate =
    tensor_operation::device::DeviceElementwiseImpl<Tuple<half_t>, Tuple<float>, op::Neg, Rank, 16,
                                                    16, 16, 4, 4, Sequence<0, 1>, Sequence<4>,
                                                    Sequence<2>>;

/// Receives the lengths, both lists of strides and both starting offsets; then the two buffers.
SERVICE(device_operator) {
  const auto n = check::receive<index_t>();
  const check::Buffer in(check::receive<half_t>());
  const check::Buffer out(check::receive<float>());
  const tensor_operation::device::DeviceElementwisePtr<Tuple<half_t>, Tuple<float>, op::Neg, 3>
      device = std::make_unique<Negate<3>>();
  const auto argument = device->MakeArgumentPointer({n[0], n[1], n[2]}, {{{n[3], n[4], n[5]}}},
                                                    {{{n[6], n[7], n[8]}}}, {in.data() + n[9]},
                                                    {out.data() + n[10]}, {});
  CHECK(device->IsSupportedArgument(argument.get()) &&
        device->GetWorkSpaceSize(argument.get()) == 0);
  device->MakeInvokerPointer()->Run(argument.get());
  check::send(out.Fetch());
}

TEST(one_dimension_is_one_row) {
  std::vector<half_t> values;
  std::vector<float> expected;
  for (int i = 1; i <= 44; ++i) values.push_back(i), expected.push_back(-i);
  const check::Buffer in(values);
  const check::Buffer<float> out(44, 0);
  Negate<1>::MakeInvoker().Run(
      Negate<1>::MakeArgument({44}, {{{1}}}, {{{1}}}, {in.data()}, {out.data()}, {}));
  CHECK(out.Fetch() == expected);
}

TEST(what_32_bits_cannot_address_is_refused) {
  using List = std::array<index_t, 3>;
  auto make = [](List lengths, List strides) {
    return Negate<3>::MakeArgument(lengths, {List{4, 4, 1}}, {strides}, {nullptr}, {nullptr}, {});
  };
  auto refusal = [&](List lengths, List strides) -> std::string {
    CHECK(!Negate<3>::IsSupportedArgument(make(lengths, strides)));
    try {
      Negate<3>::MakeInvoker().Run(make(lengths, strides));
    } catch (const std::invalid_argument& error) {
      return error.what();
    }
    return "";
  };
  CHECK(refusal({2, 2, 4}, {8, -4, 1}) ==
        "DeviceElementwiseImpl cannot run lengths (2, 2, 4) with strides (8, -4, 1): "
        "none of them may be negative");
  CHECK(refusal({2, -2, 4}, {8, 4, 1}).find("negative") != std::string::npos);
  CHECK(refusal({1, 65536, 65536}, {1, 65536, 1}).find("too many") != std::string::npos);
  CHECK(refusal({3, 2, 4}, {1 << 30, 4, 1}).find("offsets") != std::string::npos);

  const tensor_operation::device::BaseArgument foreign;
  CHECK(!Negate<3>().IsSupportedArgument(&foreign));
  CHECK_THROWS(std::invalid_argument, Negate<3>::MakeInvoker().Run(&foreign));
}

TEST(an_empty_problem_does_nothing) {
  const auto empty = Negate<3>::MakeArgument({INT32_MAX, 0, 4}, {{{9, 4, 1}}}, {{{9, 4, 1}}},
                                             {nullptr}, {nullptr}, {});
  CHECK(Negate<3>::IsSupportedArgument(empty));
  CHECK(Negate<3>::MakeInvoker().Run(empty, {nullptr, true}) == 0);
}
