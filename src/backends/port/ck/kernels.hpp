// The plain, dual and batched element-wise kernels, for boxes of three strided dimensions.
#pragma once

#include "backends/port/instance.hpp"

#if defined(CK_NATIVE_HOST)
#include "backends/port/ck/cpu_tuning.hpp"
#else
#include "backends/port/ck/gpu_tuning.hpp"
#endif

namespace pyck::port {

template <typename In, typename Out, index_t Inputs, typename Tuned>
class Elementwise {
  using Desc = decltype(std::declval<Tuned>().matrix_of(0));
  using InDescs = ck::StaticallyIndexedArray<Desc, Inputs>;
  using OutDescs = ck::Tuple<Desc>;
  using Ins = ck::StaticallyIndexedArray<const In*, Inputs>;
  using Outs = ck::Tuple<Out*>;
  using TileMap = typename Tuned::TileMap;
  using Functor = typename Tuned::Functor;
  using Gridwise = typename Tuned::template Gridwise<InDescs, OutDescs, Ins, Outs>;

  static constexpr index_t kThreads = Tuned::kThreads;

  struct Tensors {
    Tensors(const Tuned& tuning, void* const* data)
        : out_descs(tuning.matrix_of(0)),
          outs(static_cast<Out*>(data[0])),
          tile_map(tuning.tile_map()),
          tiles(tuning.tiles()) {
      ck::static_for<0, Inputs, 1>{}([&](auto i) {
        in_descs(i) = tuning.matrix_of(i + 1);
        ins(i) = static_cast<const In*>(data[i + 1]);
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
    const Functor functor{argument.functor};
    const Tensors a(Tuned(argument.a), argument.data_a);
    if (argument.kernel == Kernel::Plain) {
      ck::platform::launch(
          ck::kernel_elementwise<Gridwise, InDescs, OutDescs, Ins, Outs, TileMap, Functor>,
          {a.tiles, kThreads}, stream, a.in_descs, a.out_descs, a.ins, a.outs, a.tile_map, functor);
    } else if (argument.kernel == Kernel::Dual) {
      const Tensors b(Tuned(argument.b), argument.data_b);
      ck::platform::launch(
          ck::kernel_elementwise_dual<Gridwise, InDescs, InDescs, OutDescs, OutDescs, Ins, Outs,
                                      TileMap, TileMap, Functor>,
          {a.tiles + b.tiles, kThreads}, stream, a.in_descs, b.in_descs, a.out_descs, b.out_descs,
          a.ins, b.ins, a.outs, b.outs, a.tile_map, b.tile_map, functor, a.tiles);
    } else {
      std::array<index_t, Inputs> in_strides;
      for (index_t i = 0; i < Inputs; ++i) in_strides[i] = argument.a.strides[i + 1].batch;
      ck::platform::launch(ck::kernel_batched_elementwise<Gridwise, InDescs, OutDescs, Ins, Outs,
                                                          TileMap, Functor, Inputs, 1>,
                           {a.tiles * argument.a.batches, kThreads}, stream, a.in_descs,
                           a.out_descs, a.ins, a.outs, a.tile_map, functor, argument.a.batches,
                           in_strides, {argument.a.strides[0].batch});
    }
  }
};

template <std::size_t Row>
void launch_elementwise(const void* bytes, stream_t stream) {
  constexpr ElementwiseInstance kRow = elementwise_instances[Row];
  Elementwise<scalar_t<kRow.in>, scalar_t<kRow.out>, kRow.inputs,
              Tuning<kRow.inputs, kRow.width>>::launch(bytes, stream);
}

}  // namespace pyck::port
