// The plain, dual and batched element-wise kernels, for boxes of three strided dimensions.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>

#include "backends/in_rows.hpp"
#include "backends/port/ck/functors.hpp"
#include "backends/port/port.hpp"
#include "ck/tensor_description/tensor_descriptor_helper.hpp"
#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"

namespace pyck::port {

using ck::make_tuple;
using ck::Number;
using ck::Sequence;

enum class Scalar { Float32, Float16, BFloat16 };

template <Scalar S>
using scalar_t =
    std::tuple_element_t<static_cast<int>(S), std::tuple<float, ck::half_t, ck::bhalf_t>>;

/// A width above 1 needs a last dimension of stride 1, whose length it divides, in every tensor.
struct ElementwiseInstance {
  Scalar in;
  Scalar out;
  index_t inputs = 1;
  index_t width = 1;
};

// The first row that supports a problem runs it.
inline constexpr std::array elementwise_instances{
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .width = 4},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 2, .width = 4},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 2},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 3},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 5},
    ElementwiseInstance{.in = Scalar::Float16, .out = Scalar::Float16, .width = 8},
    ElementwiseInstance{.in = Scalar::Float16, .out = Scalar::Float16},
    ElementwiseInstance{.in = Scalar::Float16, .out = Scalar::Float16, .inputs = 2},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float16},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::BFloat16},
};

enum class Kernel : std::int32_t { Plain, Dual, Batched };

inline constexpr index_t kMostTensors = 6;

/// Tensor 0 is the output. Strides count elements, and none is negative.
struct ElementwiseProblem {
  index_t batches;
  index_t lengths[3];
  struct {
    index_t batch;
    index_t box[3];
  } strides[kMostTensors];
};

struct ElementwiseArgument {
  void* data_a[kMostTensors];
  void* data_b[kMostTensors];
  ElementwiseProblem a, b;
  Kernel kernel;
  AnyFunctor functor;
  std::int32_t padding;
};

static_assert(sizeof(ElementwiseArgument) == 552, "pyck/ck/_kernels.py packs this struct");

template <index_t Columns>
auto make_matrix(const index_t (&box)[3], const index_t (&strides)[3]) {
  const auto lengths = make_tuple(box[0], box[1], box[2]);
  return in_rows<Columns>(ck::transform_tensor_descriptor(
      ck::make_naive_tensor_descriptor(lengths, make_tuple(strides[0], strides[1], strides[2])),
      make_tuple(ck::make_merge_transform(lengths)), make_tuple(Sequence<0, 1, 2>{}),
      make_tuple(Sequence<0>{})));
}

template <std::size_t Row>
class Elementwise {
  static constexpr ElementwiseInstance kInstance = elementwise_instances[Row];
  static constexpr index_t kInputs = kInstance.inputs, kWidth = kInstance.width;
  static constexpr index_t kThreads = ck::kMaxElementwiseBlockSize, kColumns = kThreads * kWidth;
  // A thread loads about four scalars before it waits for any.
  static constexpr index_t kRows = std::max(1, 4 / (kWidth * kInputs));

  using In = const scalar_t<kInstance.in>;
  using Out = scalar_t<kInstance.out>;
  using Desc = decltype(make_matrix<kColumns>({0, 0, 0}, {0, 0, 0}));
  using InDescs = ck::StaticallyIndexedArray<Desc, kInputs>;
  using OutDescs = ck::Tuple<Desc>;
  using Ins = ck::StaticallyIndexedArray<In*, kInputs>;
  using Outs = ck::Tuple<Out*>;
  using TileMap = ck::BlockToCTileMap_M00_N0_M01Adapt<kRows, kColumns>;
  using Gridwise =
      ck::GridwiseElementwise<InDescs, OutDescs, Ins, Outs, TileMap, AnyFunctor, kThreads, kRows,
                              kColumns, kRows, kWidth, Sequence<0, 1>,
                              ck::uniform_sequence_gen_t<kInputs, kWidth>, Sequence<kWidth>, 1, 1>;

  struct Tensors {
    Tensors(const ElementwiseProblem& problem, void* const* data)
        : out_descs(make_matrix<kColumns>(problem.lengths, problem.strides[0].box)),
          outs(static_cast<Out*>(data[0])),
          tile_map(out_descs[Number<0>{}]),
          tiles(TileMap::CalculateGridSize(out_descs[Number<0>{}])) {
      ck::static_for<0, kInputs, 1>{}([&](auto i) {
        in_descs(i) = make_matrix<kColumns>(problem.lengths, problem.strides[i + 1].box);
        ins(i) = static_cast<In*>(data[i + 1]);
      });
    }

    InDescs in_descs;
    OutDescs out_descs;
    Ins ins;
    Outs outs;
    TileMap tile_map;
    index_t tiles;
  };

 public:
  static void launch(const void* bytes, stream_t stream) {
    const auto argument = unpack<ElementwiseArgument>(bytes);
    const Tensors a(argument.a, argument.data_a);
    if (argument.kernel == Kernel::Plain) {
      ck::platform::launch(
          ck::kernel_elementwise<Gridwise, InDescs, OutDescs, Ins, Outs, TileMap, AnyFunctor>,
          {a.tiles, kThreads}, stream, a.in_descs, a.out_descs, a.ins, a.outs, a.tile_map,
          argument.functor);
    } else if (argument.kernel == Kernel::Dual) {
      const Tensors b(argument.b, argument.data_b);
      ck::platform::launch(
          ck::kernel_elementwise_dual<Gridwise, InDescs, InDescs, OutDescs, OutDescs, Ins, Outs,
                                      TileMap, TileMap, AnyFunctor>,
          {a.tiles + b.tiles, kThreads}, stream, a.in_descs, b.in_descs, a.out_descs, b.out_descs,
          a.ins, b.ins, a.outs, b.outs, a.tile_map, b.tile_map, argument.functor, a.tiles);
    } else {
      std::array<index_t, kInputs> in_strides;
      for (index_t i = 0; i < kInputs; ++i) in_strides[i] = argument.a.strides[i + 1].batch;
      ck::platform::launch(ck::kernel_batched_elementwise<Gridwise, InDescs, OutDescs, Ins, Outs,
                                                          TileMap, AnyFunctor, kInputs, 1>,
                           {a.tiles * argument.a.batches, kThreads}, stream, a.in_descs,
                           a.out_descs, a.ins, a.outs, a.tile_map, argument.functor,
                           argument.a.batches, in_strides, {argument.a.strides[0].batch});
    }
  }
};

}  // namespace pyck::port
