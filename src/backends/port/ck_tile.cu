// The instances behind pyck.ck_tile. An instance's number is its item size in bytes, plus
// kTransposes for a batched transpose; its argument is that kernel's host arguments.
#include <array>
#include <stdexcept>
#include <utility>

#include "backends/port/port.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/ops/batched_transpose.hpp"
#include "ck_tile/ops/permute.hpp"

namespace pyck::port {
namespace {

using ck::platform::bits_t;
using ck_tile::BatchedTransposeHostArgs;
using ck_tile::index_t;
using ck_tile::sequence;

constexpr std::int32_t kTransposes = 100;

template <typename Kernel, typename HostArgs>
void launch_with(const HostArgs& h, stream_t stream) {
  ck_tile::make_kernel<4>(Kernel{}, Kernel::GridSize(h), Kernel::BlockSize(), 0,
                          Kernel::MakeKargs(h))({stream});
}

template <index_t ItemBytes>
void permute(const void* argument, stream_t stream) {
  using Kernel = ck_tile::GenericPermute<ck_tile::GenericPermuteProblem<bits_t<ItemBytes>>>;
  launch_with<Kernel>(unpack<ck_tile::GenericPermuteHostArgs>(argument), stream);
}

#if defined(CK_NATIVE_HOST)

/// A CPU has a schedule of its own, so one small problem serves.
template <index_t ItemBytes>
void transpose(const void* argument, stream_t stream) {
  using Tile = sequence<16, 16>;
  using Problem = ck_tile::BatchedTransposeTileProblem<bits_t<ItemBytes>, Tile, Tile, Tile>;
  launch_with<ck_tile::BatchedTransposeKernel<Problem>>(unpack<BatchedTransposeHostArgs>(argument),
                                                        stream);
}

#else

struct Sides {
  index_t height, width;
};

/// With waves it uses the transposing load, for which every row must start at a multiple of 16
/// bytes. Without them it is upstream's form, with 256 threads.
struct Tile {
  index_t item_bytes;
  Sides size, waves = {};
};

constexpr std::array kTiles{
    Tile{.item_bytes = 2, .size = {128, 64}, .waves = {2, 2}},
    Tile{.item_bytes = 2, .size = {64, 128}, .waves = {2, 2}},
    Tile{.item_bytes = 2, .size = {32, 256}, .waves = {1, 4}},
    Tile{.item_bytes = 2, .size = {256, 32}, .waves = {4, 1}},
    Tile{.item_bytes = 1, .size = {128, 128}, .waves = {2, 2}},
    Tile{.item_bytes = 4, .size = {64, 64}},
    Tile{.item_bytes = 4, .size = {16, 256}},
    Tile{.item_bytes = 4, .size = {256, 16}},
    Tile{.item_bytes = 2, .size = {128, 128}},
    Tile{.item_bytes = 2, .size = {32, 256}},
    Tile{.item_bytes = 2, .size = {256, 32}},
    Tile{.item_bytes = 1, .size = {256, 128}},
    Tile{.item_bytes = 1, .size = {32, 512}},
    Tile{.item_bytes = 1, .size = {512, 32}},
};

template <std::size_t Row>
void transpose_with(const BatchedTransposeHostArgs& h, stream_t stream) {
  constexpr Tile kTile = kTiles[Row];
  using T = bits_t<kTile.item_bytes>;
  using Size = sequence<kTile.size.height, kTile.size.width>;
  if constexpr (kTile.waves.height > 0) {
    using Waves = sequence<kTile.waves.height, kTile.waves.width>;
    launch_with<ck_tile::BatchedTransposeKernel<ck_tile::BatchedTransposeProblem<T, Size, Waves>>>(
        h, stream);
  } else {
    using ThreadTile = sequence<kTile.size.height / 16, kTile.size.width / 16>;
    using Problem = ck_tile::BatchedTransposeTileProblem<T, Size, Size, ThreadTile>;
    launch_with<ck_tile::BatchedTransposeKernel<ck_tile::BatchedTransposePipeline<Problem>>>(
        h, stream);
  }
}

/// The first tile that fits, unless a later one covers the matrix with a quarter fewer blocks.
std::size_t choose_tile(const BatchedTransposeHostArgs& h, index_t item_bytes) {
  const auto starts = reinterpret_cast<std::uintptr_t>(h.p_input) |
                      reinterpret_cast<std::uintptr_t>(h.p_output) |
                      static_cast<std::uintptr_t>((h.height | h.width | h.dim_stride) * item_bytes);
  const bool takes_waves = item_bytes <= 2 && starts % 16 == 0;
  std::size_t best = kTiles.size();
  std::int64_t fewest = 0;
  for (std::size_t row = 0; row < kTiles.size(); ++row) {
    const Tile& tile = kTiles[row];
    if (tile.item_bytes != item_bytes || (tile.waves.height > 0) != takes_waves) continue;
    const std::int64_t blocks = ck_tile::integer_divide_ceil(h.height, tile.size.height) *
                                ck_tile::integer_divide_ceil(h.width, tile.size.width);
    if (best == kTiles.size() || 4 * blocks <= 3 * fewest) best = row, fewest = blocks;
  }
  return best;
}

template <std::size_t... Rows>
constexpr auto make_launchers(std::index_sequence<Rows...>) {
  return std::array{&transpose_with<Rows>...};
}

template <index_t ItemBytes>
void transpose(const void* argument, stream_t stream) {
  const auto h = unpack<BatchedTransposeHostArgs>(argument);
  make_launchers(std::make_index_sequence<kTiles.size()>{})
      .at(choose_tile(h, ItemBytes))(h, stream);
}

#endif

void launch(std::int32_t instance, const void* argument, stream_t stream) {
  switch (instance) {
    case 1:
      return permute<1>(argument, stream);
    case 2:
      return permute<2>(argument, stream);
    case 4:
      return permute<4>(argument, stream);
    case 8:
      return permute<8>(argument, stream);
    case 16:
      return permute<16>(argument, stream);
    case kTransposes + 1:
      return transpose<1>(argument, stream);
    case kTransposes + 2:
      return transpose<2>(argument, stream);
    case kTransposes + 4:
      return transpose<4>(argument, stream);
    default:
      throw std::out_of_range("ck_tile has no instance " + std::to_string(instance));
  }
}

}  // namespace
}  // namespace pyck::port

const pyck_backend* pyck_get_backend() { return pyck::port::table<pyck::port::launch>(); }
