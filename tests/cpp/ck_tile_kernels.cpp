// Launching, what GenericPermute refuses, and the batched transpose.
#include <sys/mman.h>

#include <random>
#include <type_traits>

#include "check.hpp"
#include "ck_tile/host.hpp"
#include "ck_tile/ops/batched_transpose.hpp"
#include "ck_tile/ops/permute.hpp"
#include "ck_tile/ops/permute/pipeline/generic_petmute_problem.hpp"

using namespace ck_tile;

struct AppendDigit {
  static constexpr index_t kBlockSize = 1024;
  CK_TILE_DEVICE void operator()(int64_t* number, index_t digit) const {
    if (get_thread_id() == 0) *number = 10 * *number + digit;
  }
};

TEST(launches_run_in_order_and_only_when_asked) {
  const check::Buffer<int64_t> number(1, 0);
  index_t digit = 1;
  const auto one = make_kernel(AppendDigit{}, 1, 1024, 0, number.data(), digit);
  digit = 2;
  const auto two = make_kernel<4, float>(AppendDigit{}, 1, 32, 0, number.data(), digit);
  const auto three = make_kernel<64, 1>(AppendDigit{}, 1, 64, 0, number.data(), 3);
  CHECK(number.Fetch()[0] == 0);
  CHECK(launch_kernel(stream_config{}, one, two, three) == 0);
  CHECK(number.Fetch()[0] == 123);
}

TEST(a_timed_launch_makes_cold_and_timed_passes) {
  for (bool gpu_timer : {true, false}) {
    const check::Buffer<int64_t> number(1, 0);
    const auto one = make_kernel(AppendDigit{}, 1, 1, 0, number.data(), 1);
    CHECK(launch_kernel({nullptr, true, 0, 2, 3, gpu_timer}, one) > 0);
    CHECK(number.Fetch()[0] == 11111);
    CHECK(launch_kernel({nullptr, true, 0, 1, 0, gpu_timer}, one) == 0);
    CHECK(number.Fetch()[0] == 111111);
  }
}

TEST(a_refused_launch_stops_those_after_it) {
  const check::Buffer<int64_t> number(1, 0);
  auto append = [&](dim3 grid, dim3 block) {
    return make_kernel<64, 1>(AppendDigit{}, grid, block, 0, number.data(), 1);
  };
  CHECK_THROWS(std::runtime_error, launch_kernel({}, append(1, 1), append(1, 65), append(1, 1)));
  CHECK_THROWS(std::runtime_error, launch_kernel({}, append(dim3(1, 65536), 1)));
  CHECK_THROWS(std::runtime_error, launch_kernel({}, append(1, 0)));
  launch_kernel({}, append(0, 1), append(dim3(1, 1, 0), 1));
  CHECK(number.Fetch()[0] == 1);
}

struct ReverseEachBlock {
  static constexpr index_t kBlockSize = 24;
  CK_TILE_DEVICE void operator()(index_t* out) const {
    auto* shared = reinterpret_cast<index_t*>(ck::platform::dynamic_shared_memory());
    const index_t thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const index_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    shared[thread] = block * kBlockSize + thread;
    block_sync_lds();
    out[block * kBlockSize + thread] = shared[kBlockSize - 1 - thread];
  }
};

TEST(grids_and_blocks_have_three_dimensions) {
  const check::Buffer<index_t> out(30 * 24, -1);
  launch_kernel(
      {}, make_kernel(ReverseEachBlock{}, dim3(5, 3, 2), dim3(2, 3, 4), 64 * 1024, out.data()));
  const auto values = out.Fetch();
  for (index_t i = 0; i < out.size(); ++i) CHECK(values[i] == i / 24 * 24 + 23 - i % 24);
}

using Permute = GenericPermute<GenericPermuteProblem<const float&, 256, 4, true>>;
static_assert(std::is_same_v<Permute::DataType, float> && std::is_empty_v<Permute>);
static_assert(Permute::KeepLastDim && Permute::kMaxRanks == 4 && Permute::BlockSize() == 256);
static_assert(Permute::MakeKargs({nullptr, nullptr, 3, {2, 3, 4}, {1, 0, 2}}).perm_stride[1] == 12);

TEST(generic_permute_refuses_bad_arguments) {
  const GenericPermuteHostArgs refused[] = {
      {nullptr, nullptr, -1, {}, {}},
      {nullptr, nullptr, 5, {1, 1, 1, 1, 1}, {0, 1, 2, 3, 4}},
      {nullptr, nullptr, 99, {}, {}},
      {nullptr, nullptr, 2, {2, -3}, {1, 0}},
      {nullptr, nullptr, 2, {2, 3}, {1, 1}},
      {nullptr, nullptr, 2, {2, 3}, {0, 2}},
      {nullptr, nullptr, 2, {2, 3}, {-1, 0}},
      {nullptr, nullptr, 2, {65536, 65536}, {1, 0}},
      {nullptr, nullptr, 2, {50000, 50000}, {1, 0}},
      {nullptr, nullptr, 4, {65536, 65536, 65536, 65536}, {0, 1, 2, 3}},
  };
  for (const auto& h : refused) CHECK_THROWS(std::invalid_argument, Permute::MakeKargs(h));
  CHECK_THROWS(std::invalid_argument, Permute::GridSize(refused[7]));
}

TEST(generic_permute_counts_to_the_limit) {
  CHECK(Permute::GridSize({nullptr, nullptr, 1, {INT32_MAX}, {0}}).x == 1u << 23);
  const GenericPermuteHostArgs empty{
      nullptr, nullptr, 4, {1 << 30, 1 << 30, 1 << 30, 0}, {3, 2, 1, 0}};
  CHECK(Permute::GridSize(empty).x == 0);
  launch_kernel(
      {}, make_kernel(Permute{}, Permute::GridSize(empty), 256, 0, Permute::MakeKargs(empty)));
}

struct Batch {
  long_index_t count, height, width, gap = 0, skip = 0;
};

/// With `small_grid`, blocks must loop, as they do where a grid cannot reach.
template <typename Problem>
void check_transpose(const Batch& batch, bool small_grid) {
  using Kernel = BatchedTransposeKernel<Problem>;
  using T = typename Problem::DataType;
  const auto [count, height, width, gap, skip] = batch;
  const long_index_t stride = height * width + gap;
  std::minstd_rand random;
  std::vector<T> values(skip + count * stride), expected(values.size());
  for (T& value : values) value = static_cast<T>(random());
  for (T& poison : expected) poison = static_cast<T>(random());
  const check::Buffer<T> src(values), dst(expected);

  const BatchedTransposeHostArgs h{
      src.data() + skip, dst.data() + skip, count, height, width, stride};
  const dim3 grid = small_grid ? dim3(Kernel::GridSize(h).x, 1, 2) : Kernel::GridSize(h);
  launch_kernel({}, make_kernel(Kernel{}, grid, Kernel::BlockSize(), 0, Kernel::MakeKargs(h)));

  for (long_index_t start = skip; start < skip + count * stride; start += stride) {
    for (long_index_t i = 0; i < height * width; ++i) {
      expected[start + i % width * height + i / width] = values[start + i];
    }
  }
  CHECK(dst.Fetch() == expected);
}

template <typename Problem>
void check_transposes() {
  const Batch batches[] = {{1, 80, 144},      {3, 16, 32, 16}, {1, 67, 131}, {2, 8, 48, 3},
                           {1, 48, 32, 0, 1}, {3, 1, 1},       {0, 8, 8},    {2, 0, 8, 1}};
  for (const Batch& batch : batches) {
    for (bool small_grid : {false, true}) check_transpose<Problem>(batch, small_grid);
  }
}

TEST(batched_transpose_with_waves_64_wide) {
  check_transposes<BatchedTransposeProblem<uint16_t, sequence<64, 128>>>();
}
TEST(batched_transpose_with_waves_32_wide) { check_transposes<BatchedTransposeProblem<uint8_t>>(); }
TEST(batched_transpose_with_one_wave_16_wide_and_no_vectors) {
  check_transposes<BatchedTransposeProblem<uint16_t, sequence<48, 16>, sequence<1, 1>, 1>>();
}

TEST(batched_transpose_of_four_bytes) { check_transposes<BatchedTransposeProblem<uint32_t>>(); }
TEST(batched_transpose_in_upstreams_form_with_tiles_of_any_size) {
  using One = sequence<1, 1>;
  check_transposes<BatchedTransposeTileProblem<uint8_t, sequence<6, 5>, One, sequence<2, 1>>>();
  check_transposes<BatchedTransposeTileProblem<uint16_t, sequence<64, 24>, One, sequence<8, 4>>>();
}

TEST(batched_transpose_keeps_to_the_limits_of_a_grid_and_refuses_bad_arguments) {
  using Kernel = BatchedTransposeKernel<BatchedTransposeProblem<half_t>>;
  const dim3 grid = Kernel::GridSize({nullptr, nullptr, 70000, 65, 1ll << 32, 65ll << 32});
  CHECK(grid.x == 2 && grid.y == 65535 && grid.z == 65535);
  CHECK_THROWS(std::invalid_argument, Kernel::MakeKargs({nullptr, nullptr, 2, 4, 4, 15}));
  CHECK_THROWS(std::invalid_argument, Kernel::MakeKargs({nullptr, nullptr, 1, -4, 4, 16}));
}

#if !defined(CK_CUDA_COMPILER)
// Only the first 64 rows of each matrix are moved, so nearly all the memory stays untouched.
TEST(batched_transpose_reaches_past_32_bits_within_a_tile_and_between_matrices) {
  using Kernel = BatchedTransposeKernel<BatchedTransposeProblem<uint8_t>>;
  constexpr long_index_t kHeight = 1 << 27, kWidth = 48, kSize = kHeight * kWidth;
  void* pages = mmap(nullptr, 4 * kSize, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(pages != MAP_FAILED);
  auto *src = static_cast<uint8_t*>(pages), *dst = src + 2 * kSize;
  std::minstd_rand random;
  for (long_index_t i = 0; i < 2 * 64 * kWidth; ++i) src[i % 2 * kSize + i / 2] = random() | 1;

  launch_kernel({}, make_kernel(Kernel{}, 1, Kernel::BlockSize(), 0,
                                Kernel::MakeKargs({src, dst, 2, kHeight, kWidth, kSize})));

  for (long_index_t start : {long_index_t{0}, kSize}) {
    for (long_index_t i = 0; i < 64 * kWidth; ++i) {
      CHECK(dst[start + i % kWidth * kHeight + i / kWidth] == src[start + i]);
    }
  }
  munmap(pages, 4 * kSize);
}
#endif
