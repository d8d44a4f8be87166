// On a CPU the port's kernels work a block, a wave or a grid at once. Each such form must give the
// bytes that its threads give one by one, on odd descriptors and arguments too.
#include <random>

#include "ck/tensor_operation/gpu/grid/gridwise_elementwise_2d.hpp"
#include "ck_support.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/ops/permute.hpp"

std::minstd_rand engine;
index_t draw(index_t least, index_t most) {
  return least + static_cast<index_t>(engine() % (most - least + 1));
}

template <typename T>
std::vector<T> drawn(long_index_t count) {
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(draw(1, 30000));
  return values;
}

struct Affine {
  void operator()(int32_t& y, int16_t x) const { y = 3 * x + 1; }
};

/// Its kernel is not GridwiseElementwise's, and so runs thread by thread.
template <typename Gridwise>
struct ByThreads : Gridwise {};

template <index_t Width, index_t DstVectorDim, typename In, typename Out>
void compare_forms(const In& in, const Out& out) {
  using Ins = Tuple<const int16_t*>;
  using Outs = Tuple<int32_t*>;
  using TileMap = BlockToCTileMap_M00_N0_M01Adapt<16, 32>;
  using Gridwise =
      GridwiseElementwise<Tuple<In>, Tuple<Out>, Ins, Outs, TileMap, Affine, 128, 16, 32, 2, 2,
                          Sequence<0, 1>, Sequence<Width>, Sequence<Width>, 1, DstVectorDim>;
  const check::Buffer input(drawn<int16_t>(in.GetElementSpaceSize()));
  const auto result_of = [&](auto form) {
    const check::Buffer<int32_t> output(out.GetElementSpaceSize(), -7);
    check::launch(
        kernel_elementwise<decltype(form), Tuple<In>, Tuple<Out>, Ins, Outs, TileMap, Affine>,
        TileMap::CalculateGridSize(out), 128, Tuple<In>(in), Tuple<Out>(out), Ins(input.data()),
        Outs(output.data()), TileMap(out), Affine{});
    return output.Fetch();
  };
  CHECK(result_of(Gridwise{}) == result_of(ByThreads<Gridwise>{}));
}

constexpr auto kEach = make_tuple(Sequence<0>{}, Sequence<1>{});

TEST(a_blocks_box_gives_the_bytes_of_its_threads) {
  for (index_t turn = 0; turn < 60; ++turn) {
    const index_t outer = draw(1, 5), inner = draw(1, 9), rows = outer * inner,
                  columns = draw(1, 70);
    // The gaps keep a vector that straddles an edge from racing with the next row.
    const auto by_rows = padded_matrix(rows, columns, columns + 2, 1),
               by_columns = padded_matrix(rows, columns, 1, rows + 2);
    const auto merged = transform_tensor_descriptor(
        make_naive_tensor_descriptor(make_tuple(outer, inner, columns),
                                     make_tuple(draw(0, 300), draw(0, 80), draw(0, 2))),
        make_tuple(make_merge_transform(make_tuple(outer, inner)),
                   make_pad_transform(columns, draw(0, 2), 0)),
        make_tuple(Sequence<0, 1>{}, Sequence<2>{}), kEach);
    const auto swizzled = transform_tensor_descriptor(
        make_naive_tensor_descriptor_packed(make_tuple(rows, 64)),
        make_tuple(make_xor_with_modulo_transform(make_tuple(rows, 64))),
        make_tuple(Sequence<0, 1>{}), make_tuple(Sequence<0, 1>{}));
    compare_forms<1, 0>(merged, by_columns);
    compare_forms<2, 0>(merged, by_columns);
    compare_forms<2, 1>(padded_matrix(draw(1, rows), draw(1, columns), columns, 1), by_rows);
    compare_forms<2, 1>(swizzled, by_rows);
  }
}

namespace tile = ck_tile;

template <typename T, typename Encoding, index_t Waves>
void compare_loads(index_t rows, index_t columns, bool is_column_major) {
  using Distribution = tile::tile_distribution<Encoding>;
  const auto matrix = drawn<T>(rows * columns);
  const auto view = tile::make_naive_tensor_view(
      matrix.data(), tile::make_tuple(rows, columns),
      is_column_major ? tile::make_tuple(1, rows) : tile::make_tuple(columns, 1));
  const auto window = tile::make_tile_window(
      tile::pad_tensor_view(view, Distribution::get_lengths(), tile::sequence<1, 1>{}),
      Distribution::get_lengths(), {1, 2}, Distribution{});
  using Window = remove_cv_t<decltype(window)>;
  static tile::transposed_wave_tiles<Window, Waves> all;
  static tile::transposed_wave_tiles<Window> last;
  tile::load_wave_tile_transpose(all, window);
  tile::load_wave_tile_transpose(last, window, Waves - 1);
  void (*const kernel)(Window) = [](Window own) {
    const auto expected = tile::load_tile_transpose(own).get_thread_buffer();
    CHECK(all[tile::get_thread_id()].get_thread_buffer() == expected);
    CHECK(tile::get_warp_id() < Waves - 1 ||
          last[tile::get_lane_id()].get_thread_buffer() == expected);
  };
  check::launch(kernel, 1, 64 * Waves, window);
}

template <typename T, index_t High, index_t Quads, index_t Wide, index_t Across>
using WaveOf = typename tile::LaneGroupTransposeTraits<T>::template TileDistribution<High, Quads,
                                                                                     Wide, Across>;

TEST(a_waves_transposing_load_gives_each_lane_its_own) {
  using Halves =
      decltype(tile::InputTileDistributionEncoding<WaveOf<uint16_t, 2, 4, 2, 2>, 1, 2, 2, 2>());
  using Bytes =
      decltype(tile::InputTileDistributionEncoding<WaveOf<uint8_t, 1, 4, 4, 1>, 1, 1, 3, 1>());
  for (const bool is_column_major : {false, true}) {
    for (const index_t size : {200, 45}) {
      compare_loads<uint16_t, Halves, 4>(size, size + 3, is_column_major);
      compare_loads<uint8_t, Bytes, 3>(size, size + 3, is_column_major);
    }
  }
}

TEST(generic_permute_follows_arguments_that_were_changed_and_a_grid_that_is_short) {
  using Kernel = tile::GenericPermute<tile::GenericPermuteProblem<int32_t, 16>>;
  const auto values = drawn<int32_t>(200);
  for (index_t turn = 0; turn < 4; ++turn) {
    const check::Buffer<int32_t> src(values), dst(60, -7);
    auto kargs = Kernel::MakeKargs({src.data(), dst.data(), 2, {10, 6}, {1, 0}});
    const index_t stride = kargs.perm_stride[1] = turn == 1 ? 17 : 6;
    kargs.num_elements = turn == 2 ? 50 : 60;
    const index_t blocks = turn == 3 ? 2 : 4, moved = std::min(kargs.num_elements, 16 * blocks);
    tile::launch_kernel({}, tile::make_kernel(Kernel{}, blocks, 16, 0, kargs));
    const auto result = dst.Fetch();
    for (index_t i = 0; i < 60; ++i)
      CHECK(result[i] == (i < moved ? values[i / 10 + i % 10 * stride] : -7));
  }
}

// The threads before the first that waits have returned, and those after it have not started.
__global__ void late_barrier_kernel(index_t* out, index_t first) {
  __shared__ index_t posted[24];
  const index_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  posted[thread] = 100 * blockIdx.x + thread;
  if (thread >= first && blockIdx.x != 1) block_sync_lds();
  const bool has_waited = thread >= first && blockIdx.x != 1;
  out[24 * blockIdx.x + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] =
      posted[has_waited ? 23 - thread : thread];
}
TEST(the_plain_loop_gives_way_to_fibers_at_any_thread) {
  for (const index_t first : {0, 7, 23, 24}) {
    const check::Buffer<index_t> out(3 * 24, -1);
    platform::launch(late_barrier_kernel, {3, dim3(4, 3, 2)}, nullptr, out.data(), first);
    const auto values = out.Fetch();
    for (index_t i = 0; i < 3 * 24; ++i) {
      const index_t block = i / 24, thread = i % 24;
      CHECK(values[i] == 100 * block + (thread >= first && block != 1 ? 23 - thread : thread));
    }
  }
}
