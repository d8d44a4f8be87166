// Kernels that run each of the eight threadwise transfers on float32. A thread runs its transfer
// several times, and moves its windows between runs. The registers of each run are read from, or
// shown in, a packed array.
#pragma once

#include "backends/port/ck/elementwise_instances.hpp"
#include "backends/port/instance.hpp"
#include "ck/tensor_description/tensor_descriptor_helper.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"

namespace pyck::port {

using MemoryOp = ck::InMemoryDataOperationEnum;

enum class Transfer { V1r3, V2, V2Gather, V3, V4, StaticToStatic, IntraRow, InterRow };

struct Vectors {
  index_t dim = 1;
  index_t width = 1;
};

inline constexpr std::uint64_t kSameLanes = 0xfedcba9876543210, kReversedLanes = 0x0123456789abcdef;

/// Each transfer reads the fields that it has a template parameter for.
struct TransferInstance {
  Transfer transfer;
  index_t rows = 4;
  index_t columns = 4;
  Vectors src = {};
  Vectors dst = {};
  MemoryOp memory_op = MemoryOp::Set;
  bool invalid_as_nan = false;
  index_t displacement = 0;  // along the columns
  bool column_major = false;
  bool swizzle = false;
  std::uint64_t selector = kSameLanes;
};

inline constexpr Vectors kRowVectors{.dim = 1, .width = 4}, kColumnVectors{.dim = 0, .width = 4};

inline constexpr TransferInstance transfer_instances[] = {
    {.transfer = Transfer::V1r3},
    {.transfer = Transfer::V1r3, .memory_op = MemoryOp::AtomicAdd},
    {.transfer = Transfer::V1r3, .memory_op = MemoryOp::AtomicMax},
    {.transfer = Transfer::V1r3, .memory_op = MemoryOp::Add},
    {.transfer = Transfer::V1r3, .dst = kRowVectors},
    {.transfer = Transfer::V1r3, .rows = 1, .columns = 8, .dst = kRowVectors},
    {.transfer = Transfer::V2},
    {.transfer = Transfer::V2, .invalid_as_nan = true},
    {.transfer = Transfer::V2, .src = kRowVectors},
    {.transfer = Transfer::V2, .src = kColumnVectors},
    {.transfer = Transfer::V2, .rows = 1, .columns = 8, .src = kRowVectors},
    {.transfer = Transfer::V2Gather, .rows = 1},
    {.transfer = Transfer::V2Gather, .rows = 1, .src = kRowVectors, .invalid_as_nan = true},
    {.transfer = Transfer::V2Gather, .rows = 1, .src = kRowVectors},
    {.transfer = Transfer::V3},
    {.transfer = Transfer::V3, .src = kRowVectors, .dst = kRowVectors},
    {.transfer = Transfer::V3, .src = kRowVectors, .dst = kColumnVectors},
    {.transfer = Transfer::V3,
     .src = kRowVectors,
     .dst = kRowVectors,
     .memory_op = MemoryOp::AtomicAdd},
    {.transfer = Transfer::V4},
    {.transfer = Transfer::V4, .src = kRowVectors},
    {.transfer = Transfer::V4, .src = kRowVectors, .displacement = 4},
    {.transfer = Transfer::StaticToStatic},
    {.transfer = Transfer::StaticToStatic, .column_major = true},
    {.transfer = Transfer::IntraRow, .rows = 2},
    {.transfer = Transfer::IntraRow, .rows = 2, .swizzle = true},
    {.transfer = Transfer::InterRow, .rows = 2},
    {.transfer = Transfer::InterRow, .rows = 2, .swizzle = true},
    {.transfer = Transfer::InterRow, .rows = 2, .selector = kReversedLanes},
};

inline constexpr index_t kGatheredRows = 4;
inline constexpr index_t kStaticSide = 16;  // of the source of v4, whose descriptor is static

/// A matrix in memory, or the packed registers, for which only `data` counts.
struct TransferSide {
  float* data;
  index_t lengths[2];
  index_t strides[2];
  index_t origin[2];
};

/// Run r of thread t has its windows at origin + t * thread_step + r * step.
struct TransferArgument {
  TransferSide src, dst;
  index_t threads, runs;
  index_t thread_step[2];
  index_t step[2];
  index_t gather_offsets[kGatheredRows];
  AnyUnary functor;
};

static_assert(sizeof(TransferArgument) == 168, "pyck/ck/_transfers.py packs this struct");

/// Pads of nothing, which make every index outside the matrix invalid.
CK_HOST_DEVICE auto make_checked_matrix(const TransferSide& side) {
  constexpr auto kEach = make_tuple(Sequence<0>{}, Sequence<1>{});
  return ck::transform_tensor_descriptor(
      ck::make_naive_tensor_descriptor(make_tuple(side.lengths[0], side.lengths[1]),
                                       make_tuple(side.strides[0], side.strides[1])),
      make_tuple(ck::make_pad_transform(side.lengths[0], Number<0>{}, Number<0>{}),
                 ck::make_pad_transform(side.lengths[1], Number<0>{}, Number<0>{})),
      kEach, kEach);
}

using Matrix = decltype(make_checked_matrix({}));

template <index_t Rows, index_t Columns, index_t RowStride = Columns, index_t ColumnStride = 1>
using StaticMatrix = decltype(ck::make_naive_tensor_descriptor(
    make_tuple(Number<Rows>{}, Number<Columns>{}),
    make_tuple(Number<RowStride>{}, Number<ColumnStride>{})));

template <index_t N>
using Registers = ck::StaticBuffer<ck::AddressSpaceEnum::Vgpr, float, N, true>;

template <index_t N>
CK_HOST_DEVICE Registers<N> load_registers(const TransferSide& side, ck::long_index_t run) {
  Registers<N> registers;
  ck::static_for<0, N, 1>{}([&](auto i) { registers(i) = side.data[run * N + i]; });
  return registers;
}

template <index_t N>
CK_HOST_DEVICE void show_registers(const Registers<N>& registers, const TransferSide& side,
                                   ck::long_index_t run) {
  ck::static_for<0, N, 1>{}([&](auto i) { side.data[run * N + i] = registers[i]; });
}

CK_HOST_DEVICE auto buffer_of(const TransferSide& side, const Matrix& matrix) {
  return ck::make_dynamic_buffer<ck::AddressSpaceEnum::Global>(side.data,
                                                               matrix.GetElementSpaceSize());
}

template <std::size_t Row>
class TransferKernel {
  static constexpr TransferInstance kInstance = transfer_instances[Row];
  static constexpr Transfer kTransfer = kInstance.transfer;
  static constexpr index_t kRows = kInstance.rows, kColumns = kInstance.columns;
  static constexpr index_t kSize = kRows * kColumns;
  static constexpr index_t kSrcDim = kInstance.src.dim, kSrcWidth = kInstance.src.width;
  static constexpr index_t kDstDim = kInstance.dst.dim, kDstWidth = kInstance.dst.width;

  using Slice = Sequence<kRows, kColumns>;
  using Tile = StaticMatrix<kRows, kColumns>;
  using Zero = Sequence<0, 0>;
  using SrcOrder = Sequence<1 - kSrcDim, kSrcDim>;
  using DstOrder = Sequence<1 - kDstDim, kDstDim>;
  using Move = functors::PassThrough;

  using V1r3 =
      ck::ThreadwiseTensorSliceTransfer_v1r3<float, float, Tile, Matrix, AnyUnary, Slice, DstOrder,
                                             kDstDim, kDstWidth, kInstance.memory_op, 1, false>;
  using V2 =
      ck::ThreadwiseTensorSliceTransfer_v2<float, float, Matrix, Tile, Slice, SrcOrder, kSrcDim,
                                           kSrcWidth, 1, false, kInstance.invalid_as_nan>;
  using Gathered = StaticMatrix<kGatheredRows, kColumns>;
  using V2Gather =
      ck::ThreadwiseTensorSliceTransfer_v2_gather<float, float, Matrix, Gathered, Slice, SrcOrder,
                                                  kSrcDim, kSrcWidth, 1, true, kGatheredRows,
                                                  kInstance.invalid_as_nan>;
  using V3 = ck::ThreadwiseTensorSliceTransfer_v3<Slice, kInstance.memory_op, float, float, Matrix,
                                                  Matrix, SrcOrder, DstOrder, kSrcDim, kDstDim,
                                                  kSrcWidth, kDstWidth, 1, 1, false, true>;
  using Square = StaticMatrix<kStaticSide, kStaticSide>;
  using V4 = ck::ThreadwiseTensorSliceTransfer_v4<float, float, Square, Tile, Slice, SrcOrder,
                                                  kSrcDim, kSrcWidth, 1>;
  using Displacement = Sequence<0, kInstance.displacement>;
  using Placed =
      std::conditional_t<kInstance.column_major, StaticMatrix<kRows, kColumns, 1, kRows>, Tile>;
  using StaticToStatic =
      ck::ThreadwiseTensorSliceTransfer_StaticToStatic<float, float, Tile, Placed, AnyUnary, Slice,
                                                       DstOrder, 1, 1>;
  using IntraRow = ck::ThreadwiseTensorSliceTransfer_StaticToStatic_IntraRow<
      float, float, Tile, Tile, Move, Slice, DstOrder, 1, kColumns, kInstance.swizzle>;
  using Spaced = StaticMatrix<kRows, kColumns, 2 * kColumns>;
  using InterRow = ck::ThreadwiseTensorSliceTransfer_StaticToStatic_InterRow<
      float, float, Tile, Spaced, Move, Slice, DstOrder, 1, kColumns,
      static_cast<std::uint32_t>(kInstance.selector),
      static_cast<std::uint32_t>(kInstance.selector >> 32), kInstance.swizzle>;

 public:
  CK_HOST_DEVICE static void Run(const TransferArgument& argument, index_t thread) {
    const TransferSide &src = argument.src, &dst = argument.dst;
    [[maybe_unused]] const auto step = ck::make_multi_index(argument.step[0], argument.step[1]);
    const auto origin_of = [&](const TransferSide& side) {
      return ck::make_multi_index(side.origin[0] + thread * argument.thread_step[0],
                                  side.origin[1] + thread * argument.thread_step[1]);
    };
    [[maybe_unused]] const auto src_origin = origin_of(src), dst_origin = origin_of(dst);
    [[maybe_unused]] const Matrix from = make_checked_matrix(src), to = make_checked_matrix(dst);
    [[maybe_unused]] auto src_buf = buffer_of(src, from), dst_buf = buffer_of(dst, to);
    const ck::long_index_t first = ck::long_index_t{thread} * argument.runs;
    [[maybe_unused]] const ck::long_index_t end = first + argument.runs;

    if constexpr (kTransfer == Transfer::V1r3) {
      V1r3 transfer(to, dst_origin, argument.functor);
      for (auto run = first; run < end; ++run) {
        transfer.Run(Tile{}, Zero{}, load_registers<kSize>(src, run), to, dst_buf);
        transfer.MoveDstSliceWindow(to, step);
      }
    } else if constexpr (kTransfer == Transfer::V2) {
      Read<Tile>(V2(from, src_origin), from, src_buf, step, dst, first, end);
    } else if constexpr (kTransfer == Transfer::V2Gather) {
      const auto offsets = ck::generate_tuple(
          [&](auto g) { return argument.gather_offsets[g.value]; }, Number<kGatheredRows>{});
      Read<Gathered>(V2Gather(from, src_origin, offsets), from, src_buf, step, dst, first, end);
    } else if constexpr (kTransfer == Transfer::V3) {
      V3 transfer(from, src_origin, to, dst_origin);
      for (auto run = first; run < end; ++run) {
        transfer.RunRead(from, src_buf);
        transfer.RunWrite(to, dst_buf);
        transfer.MoveSrcSliceWindow(from, step);
        transfer.MoveDstSliceWindow(to, step);
      }
    } else if constexpr (kTransfer == Transfer::V4) {
      Read<Tile>(V4(src_origin), Square{}, src_buf, step, dst, first, end, Displacement{});
    } else if constexpr (kTransfer == Transfer::StaticToStatic) {
      Place<Placed, kSize>(StaticToStatic(argument.functor), argument, first);
    } else if constexpr (kTransfer == Transfer::IntraRow) {
      Place<Tile, kSize>(IntraRow(src_origin), argument, first);
    } else {
      Place<Spaced, 2 * kSize>(InterRow(src_origin), argument, first);
    }
  }

 private:
  template <typename DstDesc, typename Reader, typename SrcDesc, typename Buffer, typename... Extra>
  CK_HOST_DEVICE static void Read(Reader transfer, const SrcDesc& src_desc, const Buffer& src_buf,
                                  const ck::MultiIndex<2>& step, const TransferSide& dst,
                                  ck::long_index_t first, ck::long_index_t end, Extra... extra) {
    for (auto run = first; run < end; ++run) {
      Registers<decltype(DstDesc{}.GetElementSize())::value> registers;
      transfer.Run(src_desc, extra..., src_buf, DstDesc{}, Zero{}, registers);
      show_registers(registers, dst, run);
      transfer.MoveSrcSliceWindow(src_desc, step);
    }
  }

  template <typename DstDesc, index_t N, typename Placer>
  CK_HOST_DEVICE static void Place(const Placer& transfer, const TransferArgument& argument,
                                   ck::long_index_t run) {
    Registers<N> registers;
    transfer.Run(Tile{}, Zero{}, load_registers<kSize>(argument.src, run), DstDesc{}, Zero{},
                 registers);
    show_registers(registers, argument.dst, run);
  }
};

/// Requires: the lane exchanges are given whole warps.
template <std::size_t Row>
__global__ void kernel_transfer(const TransferArgument argument) {
  const index_t thread = ck::get_thread_global_1d_id();
  if (thread < argument.threads) TransferKernel<Row>::Run(argument, thread);
}

template <std::size_t Row>
void launch_transfer(const void* bytes, stream_t stream) {
  constexpr index_t kThreads = 64;
  const auto argument = unpack<TransferArgument>(bytes);
  ck::platform::launch(kernel_transfer<Row>,
                       {ck::math::integer_divide_ceil(argument.threads, kThreads), kThreads},
                       stream, argument);
}

/// Launches a row of transfer_instances. It is compiled apart, once for all the CPU levels.
void launch_transfer_row(std::size_t row, const void* bytes, stream_t stream);

}  // namespace pyck::port
