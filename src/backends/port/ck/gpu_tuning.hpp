// How a GPU runs an element-wise instance: its box as one list, cut into rows of a block's width.
#pragma once

#include <algorithm>

#include "backends/in_rows.hpp"
#include "backends/port/ck/elementwise_instances.hpp"
#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"

namespace pyck::port {

template <index_t Inputs, index_t Width>
class GpuTuning {
 public:
  static constexpr index_t kThreads = ck::kMaxElementwiseBlockSize;

 private:
  static constexpr index_t kColumns = kThreads * Width;
  // A thread loads about four scalars before it waits for any.
  static constexpr index_t kRows = std::max(1, 4 / (Width * Inputs));

 public:
  using Functor = AnyFunctor;
  using TileMap = ck::BlockToCTileMap_M00_N0_M01Adapt<kRows, kColumns>;

  template <typename InDescs, typename OutDescs, typename Ins, typename Outs>
  using Gridwise =
      ck::GridwiseElementwise<InDescs, OutDescs, Ins, Outs, TileMap, Functor, kThreads, kRows,
                              kColumns, kRows, Width, Sequence<0, 1>,
                              ck::uniform_sequence_gen_t<Inputs, Width>, Sequence<Width>, 1, 1>;

  explicit GpuTuning(const ElementwiseProblem& problem) : problem_(problem) {}

  auto matrix_of(index_t tensor) const {
    const auto [a, b, c] = problem_.lengths;
    const auto& strides = problem_.strides[tensor].box;
    return in_rows<kColumns>(ck::transform_tensor_descriptor(
        ck::make_naive_tensor_descriptor(make_tuple(a, b, c),
                                         make_tuple(strides[0], strides[1], strides[2])),
        make_tuple(ck::make_merge_transform(make_tuple(a, b, c))), make_tuple(Sequence<0, 1, 2>{}),
        make_tuple(Sequence<0>{})));
  }

  TileMap tile_map() const { return TileMap(matrix_of(0)); }
  index_t tiles() const { return TileMap::CalculateGridSize(matrix_of(0)); }

 private:
  const ElementwiseProblem& problem_;
};

template <index_t Inputs, index_t Width>
using Tuning = GpuTuning<Inputs, Width>;

}  // namespace pyck::port
