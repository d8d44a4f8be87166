// How a CPU runs an element-wise instance: its box as a matrix, whose columns follow the output.
#pragma once

#include "backends/port/ck/elementwise_instances.hpp"
#include "backends/port/ck/functors_on_runs.hpp"
#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"

namespace pyck::port {

class CpuTuning {
 public:
  static constexpr index_t kThreads = 1;

  using Functor = AnyFunctorOnRuns;
  using TileMap = ck::detail::HostTileMap;

  template <typename InDescs, typename OutDescs, typename Ins, typename Outs>
  using Gridwise = ck::detail::HostGridwiseElementwise<InDescs, OutDescs, Ins, Outs, Functor>;

  /// If an input runs along another axis than the output does, the rows follow that axis.
  explicit CpuTuning(const ElementwiseProblem& problem) : problem_(problem) {
    for (const auto& [batch, strides] : problem.strides) {
      for (const index_t axis : {1, 0}) {
        if (is_transposing_ || strides[axis] == 0 || strides[axis] >= strides[2]) continue;
        is_transposing_ = true;
        inner_ = axis == 1 && 0 < strides[0] && strides[0] < strides[1] ? 0 : axis;
      }
    }
  }

  auto matrix_of(index_t tensor) const {
    const auto arranged = [&](const index_t(&values)[3]) {
      return make_tuple(values[1 - inner_], values[inner_], values[2]);
    };
    const auto& lengths = problem_.lengths;
    return ck::transform_tensor_descriptor(
        ck::make_naive_tensor_descriptor(arranged(lengths), arranged(problem_.strides[tensor].box)),
        make_tuple(ck::make_merge_transform(make_tuple(lengths[1 - inner_], lengths[inner_])),
                   ck::make_pass_through_transform(lengths[2])),
        make_tuple(Sequence<0, 1>{}, Sequence<2>{}), make_tuple(Sequence<0>{}, Sequence<1>{}));
  }

  TileMap tile_map() const {
    return {problem_.lengths[0] * problem_.lengths[1], problem_.lengths[2],
            problem_.lengths[inner_], is_transposing_};
  }
  index_t tiles() const { return tile_map().GetGridSize(); }

 private:
  const ElementwiseProblem& problem_;
  bool is_transposing_ = false;
  index_t inner_ = 1;  // the faster of the two axes that make the rows
};

template <index_t Inputs, index_t Width>
using Tuning = CpuTuning;

}  // namespace pyck::port
