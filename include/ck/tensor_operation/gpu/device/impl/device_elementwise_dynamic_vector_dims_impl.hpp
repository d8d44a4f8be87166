// An element-wise operator that chooses its vector dimensions from the strides at run time.
#pragma once

#include <stdexcept>

#include "ck/host_utility/kernel_launch.hpp"
#include "ck/tensor_operation/gpu/device/device_elementwise.hpp"
#include "ck/tensor_operation/gpu/device/impl/matrix_view.hpp"
#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"

namespace ck::tensor_operation::device {

/// Inputs are read in vectors along the fastest dimension of the first input, and outputs written
/// along that of the first output. A stride of 0 broadcasts an input.
template <typename InDataTypeTuple, typename OutDataTypeTuple, typename ElementwiseOperation,
          index_t NumDim, index_t BlockSize, index_t M0PerBlock, index_t M1PerBlock,
          index_t M0PerThread, index_t M1PerThread, typename ThreadClusterArrangeOrder,
          typename InScalarPerVectorSeq, typename OutScalarPerVectorSeq>
struct DeviceElementwiseImpl
    : DeviceElementwise<InDataTypeTuple, OutDataTypeTuple, ElementwiseOperation, NumDim> {
  static constexpr int NumInput = InDataTypeTuple::Size();
  static constexpr int NumOutput = OutDataTypeTuple::Size();

 private:
  using View = ck::detail::MatrixView<NumDim>;
  using List = typename View::List;
  using Widths = decltype(merge_sequences(InScalarPerVectorSeq{}, OutScalarPerVectorSeq{}));

  // A CPU has tiles and vectors of its own, and so compiles one kernel for all tunings.
#if defined(CK_NATIVE_HOST)
  static constexpr bool kIsTuned = false;
#else
  static constexpr bool kIsTuned = true;
#endif

  static_assert(NumDim >= 1 && NumInput >= 1 && NumOutput >= 1,
                "there must be at least one dimension, one input and one output");
  static_assert(InScalarPerVectorSeq::Size() == NumInput &&
                    OutScalarPerVectorSeq::Size() == NumOutput,
                "give one vector width for each input and each output");
  static_assert(Number<math::gcd(M0PerThread, M1PerThread)>{} % Widths{} == Widths{} * Number<0>{},
                "each vector width must divide both M0PerThread and M1PerThread");
  static_assert(BlockSize <= kMaxElementwiseBlockSize, "a block has at most 256 threads");
  // A CPU would run such a tuning, but a GPU could not.
  static_assert(M0PerBlock % M0PerThread == 0 && M1PerBlock % M1PerThread == 0,
                "a thread's box must divide the block's");
  static_assert(BlockSize >= M0PerBlock / M0PerThread * (M1PerBlock / M1PerThread),
                "the block has fewer threads than the cluster");

 public:
  struct Argument : BaseArgument {
    Argument(List lengths, std::array<List, NumInput> inStridesArray,
             std::array<List, NumOutput> outStridesArray,
             std::array<const void*, NumInput> in_dev_buffers,
             std::array<void*, NumOutput> out_dev_buffers, ElementwiseOperation elementwise_op)
        : lengths_(lengths),
          inStridesArray_(inStridesArray),
          outStridesArray_(outStridesArray),
          in_dev_buffers_(in_dev_buffers),
          out_dev_buffers_(out_dev_buffers),
          elementwise_op_(elementwise_op) {}

    List lengths_;
    std::array<List, NumInput> inStridesArray_;
    std::array<List, NumOutput> outStridesArray_;
    std::array<const void*, NumInput> in_dev_buffers_;
    std::array<void*, NumOutput> out_dev_buffers_;
    ElementwiseOperation elementwise_op_;
  };

  struct Invoker : BaseInvoker {
    /// Does not test the vector widths. Throws std::invalid_argument, with nothing written, for a
    /// negative length or stride and for a problem too large for index_t.
    float Run(const Argument& arg, const StreamConfig& stream_config = {}) {
      const std::string fault = FindFault(arg);
      if (!fault.empty()) throw std::invalid_argument("DeviceElementwiseImpl cannot run " + fault);
      if (ViewOf(arg).IsEmpty()) return 0;
      if constexpr (NumDim > 1 && kIsTuned) {
        if (ViewOf(arg).IsTransposing()) return Launch<0>(arg, stream_config);
      }
      return Launch<1>(arg, stream_config);
    }

    float Run(const BaseArgument* p_arg, const StreamConfig& stream_config = {}) override {
      const auto* arg = dynamic_cast<const Argument*>(p_arg);
      if (!arg) throw std::invalid_argument("the argument was not made by this invoker's operator");
      return Run(*arg, stream_config);
    }
  };

  static bool IsSupportedArgument(const Argument& arg) {
    const View view = ViewOf(arg);
    bool supported = FindFault(arg).empty();
    for (index_t i = 0; i < NumInput; ++i) {
      supported &= view.HasVectors(arg.inStridesArray_[i], InScalarPerVectorSeq::At(i), false);
    }
    for (index_t i = 0; i < NumOutput; ++i) {
      supported &= view.HasVectors(arg.outStridesArray_[i], OutScalarPerVectorSeq::At(i), true);
    }
    return supported;
  }

  bool IsSupportedArgument(const BaseArgument* p_arg) override {
    const auto* arg = dynamic_cast<const Argument*>(p_arg);
    return arg && IsSupportedArgument(*arg);
  }

  static Argument MakeArgument(List lengths, std::array<List, NumInput> inStridesArray,
                               std::array<List, NumOutput> outStridesArray,
                               std::array<const void*, NumInput> in_dev_buffers,
                               std::array<void*, NumOutput> out_dev_buffers,
                               ElementwiseOperation elementwise_op) {
    return {lengths,        inStridesArray,  outStridesArray,
            in_dev_buffers, out_dev_buffers, elementwise_op};
  }

  std::unique_ptr<BaseArgument> MakeArgumentPointer(
      List lengths, std::array<List, NumInput> inStridesArray,
      std::array<List, NumOutput> outStridesArray, std::array<const void*, NumInput> in_dev_buffers,
      std::array<void*, NumOutput> out_dev_buffers, ElementwiseOperation elementwise_op) override {
    return std::make_unique<Argument>(lengths, inStridesArray, outStridesArray, in_dev_buffers,
                                      out_dev_buffers, elementwise_op);
  }

  static Invoker MakeInvoker() { return {}; }
  std::unique_ptr<BaseInvoker> MakeInvokerPointer() override { return std::make_unique<Invoker>(); }

  std::string GetTypeString() const override {
    std::string text = "DeviceElementwiseImpl<" + std::to_string(NumDim);
    for (index_t number : {BlockSize, M0PerBlock, M1PerBlock, M0PerThread, M1PerThread}) {
      text += ", " + std::to_string(number);
    }
    return text + ">";
  }

 private:
  static View ViewOf(const Argument& arg) {
    return {arg.lengths_, arg.inStridesArray_[0], arg.outStridesArray_[0]};
  }

  static std::string FindFault(const Argument& arg) {
    std::string fault;
    auto inspect = [&](const List& strides) {
      if (fault.empty()) fault = ViewOf(arg).FindFault(strides, math::max(M0PerBlock, M1PerBlock));
    };
    for (const List& strides : arg.inStridesArray_) inspect(strides);
    for (const List& strides : arg.outStridesArray_) inspect(strides);
    return fault;
  }

  template <index_t DstVectorDim>
  static float Launch(const Argument& arg, const StreamConfig& stream_config) {
    auto describe = [view = ViewOf(arg)](const List& strides) {
      return view.template MakeDescriptor<kIsTuned ? M0PerThread : 1, kIsTuned ? M1PerThread : 1>(
          strides);
    };
    auto in_descs = generate_tuple([&](auto i) { return describe(arg.inStridesArray_[i]); },
                                   Number<NumInput>{});
    auto out_descs = generate_tuple([&](auto i) { return describe(arg.outStridesArray_[i]); },
                                    Number<NumOutput>{});
    auto ins = generate_tuple(
        [&](auto i) {
          using Data = tuple_element_t<decltype(i)::value, InDataTypeTuple>;
          return static_cast<const Data*>(arg.in_dev_buffers_[i]);
        },
        Number<NumInput>{});
    auto outs = generate_tuple(
        [&](auto i) {
          using Data = tuple_element_t<decltype(i)::value, OutDataTypeTuple>;
          return static_cast<Data*>(arg.out_dev_buffers_[i]);
        },
        Number<NumOutput>{});

    const auto& matrix = in_descs[Number<0>{}];
#if defined(CK_NATIVE_HOST)
    using TileMap = ck::detail::HostTileMap;
    using Gridwise =
        ck::detail::HostGridwiseElementwise<decltype(in_descs), decltype(out_descs), decltype(ins),
                                            decltype(outs), ElementwiseOperation>;
    const TileMap tile_map(matrix.GetLength(Number<0>{}), matrix.GetLength(Number<1>{}),
                           ViewOf(arg).CountInnerRows(), ViewOf(arg).IsTransposing());
    const index_t blocks = tile_map.GetGridSize();
#else
    using TileMap = BlockToCTileMap_M00_N0_M01Adapt<M0PerBlock, M1PerBlock>;
    using Gridwise =
        GridwiseElementwise<decltype(in_descs), decltype(out_descs), decltype(ins), decltype(outs),
                            TileMap, ElementwiseOperation, BlockSize, M0PerBlock, M1PerBlock,
                            M0PerThread, M1PerThread, ThreadClusterArrangeOrder,
                            InScalarPerVectorSeq, OutScalarPerVectorSeq, 1, DstVectorDim>;
    const TileMap tile_map(matrix);
    const index_t blocks = TileMap::CalculateGridSize(matrix);
#endif
    return launch_and_time_kernel(
        stream_config,
        kernel_elementwise<Gridwise, decltype(in_descs), decltype(out_descs), decltype(ins),
                           decltype(outs), TileMap, ElementwiseOperation>,
        blocks, BlockSize, 0, in_descs, out_descs, ins, outs, tile_map, arg.elementwise_op_);
  }
};

}  // namespace ck::tensor_operation::device
