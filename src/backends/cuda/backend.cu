// The CUDA back end. A host compiler builds the same file as its emulation.
#include <type_traits>
#include <utility>

#include "backends/backend.h"
#include "backends/cuda/instances.hpp"
#include "backends/cuda/program_instances.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/in_rows.hpp"
#include "backends/status.hpp"
#include "ck/platform/launch.hpp"
#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"

namespace pyck::cuda {
namespace {

using ck::index_t;
using ck::make_tuple;
using ck::Number;
using ck::Sequence;
using ck::platform::stream_t;
using Move = ck::tensor_operation::element_wise::PassThrough;

/// Launches GridwiseElementwise on one source and one destination, whose rows and columns are
/// shared out in boxes of `PerThread` among a `Cluster` of threads.
template <typename Item, typename Cluster, typename PerThread, index_t Width, index_t DstVectorDim,
          typename Desc>
void launch_elementwise(const Desc& src_desc, const Desc& dst_desc, index_t band_rows,
                        const void* src, void* dst, stream_t stream) {
  using Tile = decltype(Cluster{} * PerThread{});
  using TileMap = ck::BlockToCTileMap_M00_N0_M01Adapt<Tile::At(0), Tile::At(1)>;
  using Descs = ck::Tuple<Desc>;
  using Srcs = ck::Tuple<const Item*>;
  using Dsts = ck::Tuple<Item*>;
  using Gridwise =
      ck::GridwiseElementwise<Descs, Descs, Srcs, Dsts, TileMap, Move, Cluster::Product(),
                              Tile::At(0), Tile::At(1), PerThread::At(0), PerThread::At(1),
                              Sequence<0, 1>, Sequence<Width>, Sequence<Width>, 1, DstVectorDim>;
  ck::platform::launch(
      ck::kernel_elementwise<Gridwise, Descs, Descs, Srcs, Dsts, TileMap, Move>,
      {TileMap::CalculateGridSize(dst_desc), Cluster::Product(), 0, kStartsEarly}, stream,
      make_tuple(src_desc), make_tuple(dst_desc), make_tuple(static_cast<const Item*>(src)),
      make_tuple(static_cast<Item*>(dst)),
      TileMap(dst_desc, ck::math::integer_divide_ceil(band_rows, Tile::At(0))), Move{});
}

template <typename Item, typename Index>
void launch_flat(const FlatArgument<Index>& argument, const void* src, void* dst, stream_t stream) {
  constexpr index_t kThreads = 256;
  auto as_matrix = [](const auto& offsets) {
    return in_rows<kThreads>(
        ck::make_tensor_descriptor_from_transform<Index>(offsets, offsets.GetSpan()[Number<0>{}]));
  };
  launch_elementwise<Item, Sequence<1, kThreads>, Sequence<kFlatBlockItems / kThreads, 1>, 1, 1>(
      as_matrix(argument.src), as_matrix(argument.dst), 1, src, dst, stream);
}

template <typename Item>
void launch_registers(const RegistersArgument& argument, const void* src, void* dst,
                      stream_t stream) {
  using Cluster = Sequence<kRegistersThreadRows, kRegistersThreadColumns>;
  constexpr index_t kSide = 16 / sizeof(Item);
  const auto& [batches, rows, columns, src_batch, src_row, dst_batch, dst_column] = argument;
  const auto lengths = make_tuple(batches, rows, columns);
  auto as_matrix = [&](index_t batch_stride, index_t row_stride, index_t column_stride) {
    constexpr auto kBoth = make_tuple(Sequence<0>{}, Sequence<1>{});
    const auto stacked = ck::transform_tensor_descriptor(
        ck::make_naive_tensor_descriptor(lengths,
                                         make_tuple(batch_stride, row_stride, column_stride)),
        make_tuple(ck::make_merge_transform(make_tuple(argument.batches, argument.rows)),
                   ck::make_pass_through_transform(argument.columns)),
        make_tuple(Sequence<0, 1>{}, Sequence<2>{}), kBoth);
    // Pads of nothing, since a right pad rejects all that lies past the data.
    return ck::transform_tensor_descriptor(
        stacked,
        make_tuple(ck::make_right_pad_transform(stacked.GetLength(Number<0>{}), Number<0>{}),
                   ck::make_right_pad_transform(argument.columns, Number<0>{})),
        kBoth, kBoth);
  };
  // A band as tall as a matrix makes consecutive blocks walk along the destination.
  launch_elementwise<Item, Cluster, Sequence<kSide, kSide>, kSide, 0>(
      as_matrix(src_batch, src_row, 1), as_matrix(dst_batch, 1, dst_column), rows, src, dst,
      stream);
}

template <typename Item>
void launch_lds(const LdsArgument& argument, const void* src, void* dst, stream_t stream) {
  using Gridwise = ck::GridwiseLdsPermute<Item, Item, Move>;
  const ck::LdsPermuteProblem& problem = argument.problem;
  ck::platform::launch(ck::kernel_lds_permute<Gridwise, Item, Item, Move>,
                       {problem.tiles.GetSize(), argument.threads,
                        static_cast<std::size_t>(problem.GetLdsBytes()), kStartsEarly},
                       stream, problem, static_cast<const Item*>(src), static_cast<Item*>(dst),
                       Move{});
}

template <std::size_t Row>
void launch(const void* argument, const void* src, void* dst, stream_t stream) {
  constexpr Instance kInstance = instances[Row];
  using Item = ck::platform::bits_t<kInstance.item_bytes>;
  if constexpr (kInstance.kernel == Kernel::Flat) {
    using Index = std::conditional_t<kInstance.wide, ck::long_index_t, index_t>;
    launch_flat<Item>(*static_cast<const FlatArgument<Index>*>(argument), src, dst, stream);
  } else if constexpr (kInstance.kernel == Kernel::Registers) {
    launch_registers<Item>(*static_cast<const RegistersArgument*>(argument), src, dst, stream);
  } else {
    launch_lds<Item>(*static_cast<const LdsArgument*>(argument), src, dst, stream);
  }
}

template <std::size_t... Rows>
constexpr auto make_launchers(std::index_sequence<Rows...>) {
  return std::array{&launch<Rows>...};
}

pyck_status run(std::int32_t instance, const void* argument, const void* src, void* dst,
                const pyck_queue* queue) {
  static constexpr auto launchers = make_launchers(std::make_index_sequence<instances.size()>{});
  return guarded([&] {
    const DeviceScope scope(queue->device);
    const int program_row = instance - static_cast<int>(launchers.size());
    if (program_row >= 0) return launch_program(program_row, argument, queue->stream);
    launchers.at(instance)(argument, src, dst, static_cast<stream_t>(queue->stream));
  });
}

pyck_status describe(std::int32_t device, pyck_machine* machine) {
  return guarded([&] { *machine = describe_device(device); });
}

constexpr pyck_backend backend{
    .abi_version = PYCK_ABI_VERSION,
    .target = PYCK_TARGET_CUDA,
    .name = PYCK_BACKEND_NAME,
    .compiler = PYCK_COMPILER,
    .last_error = last_error,
    .describe = describe,
    .run = run,
    .runtime = &device_runtime,
    .share = nullptr,
};

}  // namespace
}  // namespace pyck::cuda

const pyck_backend* pyck_get_backend() { return &pyck::cuda::backend; }
