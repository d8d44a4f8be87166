// Buffers, atomics, barriers, lane exchange and launch.
#include <thread>

#include "ck/host_utility/kernel_launch.hpp"
#include "ck_support.hpp"

KERNEL_TEST(a_static_buffer_starts_at_zero) {
  auto buffer = make_static_buffer<kVgpr, int>(LongNumber<3>{});
  CHECK(equal(buffer, Sequence<0, 0, 0>{}));
  buffer.Set(4);
  buffer(I1) = 5;
  CHECK(equal(buffer, Sequence<4, 5, 4>{}));
  buffer.Clear();
  CHECK(equal(buffer, Sequence<0, 0, 0>{}));
}

KERNEL_TEST(an_invalid_access_touches_no_memory) {
  auto nowhere = make_dynamic_buffer<AddressSpaceEnum::Lds>(static_cast<float*>(nullptr), 8, 7.f);
  CHECK(equal(nowhere.Get<float4_t>(0, false), Sequence<7, 7, 7, 7>{}));
  nowhere.Set(0, false, float4_t{});
  nowhere.Update<InMemory::Add>(0, false, float2_t{});
  const auto global = make_dynamic_buffer<kGlobal>(static_cast<float*>(nullptr), 8);
  CHECK(equal(global.Get<float2_t>(0, false), Sequence<0, 0>{}));
  global.AtomicAdd(0, false, 1.f);
  global.AtomicMax(0, false, 1.f);
}

template <typename T, index_t Width, InMemory Op>
__global__ void read_then_update(T* data, index_t size, index_t at) {
  using Vector = typename vector_type<T, Width>::type;
  const auto buffer = make_dynamic_buffer<kGlobal>(data, size, T(99));
  const vector_type<T, Width> read(buffer.template Get<Vector>(at, true));
  vector_type<T, Width> written;
  static_for<0, Width, 1>{}([&](auto lane) {
    const index_t i = at + lane;
    CHECK(read.template AsType<T>()[lane] == (0 <= i && i < size ? i + 1 : 0));
    written.template AsType<T>()(lane) = T(10 + lane);
  });
  buffer.template Update<Op, Vector>(at, true, written.template AsType<Vector>()[I0]);
}

/// At every alignment, and over each end of the buffer.
template <typename T, index_t Width, InMemory Op>
void check_accesses() {
  constexpr index_t kSize = 21;
  for (index_t at = -Width - 1; at <= kSize + 1; ++at) {
    std::vector<T> values;
    for (index_t i = 0; i < kSize; ++i) values.push_back(T(i + 1));
    const check::Buffer buffer(values);
    check::launch(read_then_update<T, Width, Op>, 1, 1, buffer.data(), kSize, at);
    values = buffer.Fetch();
    for (index_t i = 0; i < kSize; ++i) {
      const index_t old = i + 1, given = 10 + i - at;
      const index_t updated = Op == InMemory::Set         ? given
                              : Op == InMemory::AtomicMax ? math::max(old, given)
                                                          : old + given;
      CHECK(values[i] == (at <= i && i < at + Width ? updated : old));
    }
  }
}

TEST(global_accesses_stay_in_range_at_any_alignment) {
  check_accesses<float, 4, InMemory::Set>();
  check_accesses<int8_t, 16, InMemory::Set>();
  check_accesses<double, 4, InMemory::Set>();
  check_accesses<int32_t, 1, InMemory::Add>();
  check_accesses<bhalf_t, 8, InMemory::Add>();
  check_accesses<half_t, 2, InMemory::AtomicAdd>();
  check_accesses<double, 2, InMemory::AtomicMax>();
}

/// Runs `blocks` blocks at once: on the GPU as one grid, and on the host from as many threads.
template <typename... Params, typename... Args>
void launch_concurrently(void (*kernel)(Params...), int blocks, int threads, Args... args) {
#if defined(CK_CUDA_COMPILER)
  check::launch(kernel, blocks, threads, args...);
#else
  std::vector<std::thread> workers;
  for (int i = 0; i < blocks; ++i)
    workers.emplace_back([=] { check::launch(kernel, 1, threads, args...); });
  for (std::thread& worker : workers) worker.join();
#endif
}

inline constexpr index_t kBlocks = 4, kThreads = 24, kRounds = 1000;

// A thread never has more than 1 in a sum, so narrow types stay exact.
template <typename T>
__global__ void contend(T* sums, T* maxima) {
  using Pair = typename vector_type<T, 2>::type;
  const auto to_add = make_dynamic_buffer<kGlobal>(sums, 4);
  for (index_t round = 0; round <= 2 * kRounds; ++round) {
    const T step = round % 2 == 0 ? 1 : -1;
    to_add.AtomicAdd(1, true, Pair{step, T(-step)});
  }
  const index_t thread = get_thread_local_1d_id();
  make_dynamic_buffer<kGlobal>(maxima, 4).AtomicMax(1, true, Pair{T(thread), T(-1 - thread)});
}

template <typename T>
void check_contention() {
  const check::Buffer<T> sums(4, T(0)), maxima(4, T(-100));
  launch_concurrently(contend<T>, kBlocks, kThreads, sums.data(), maxima.data());
  CHECK(sums.Fetch() == std::vector<T>{0, T(kBlocks * kThreads), T(-kBlocks * kThreads), 0});
  CHECK(maxima.Fetch() == std::vector<T>{-100, kThreads - 1, -1, -100});
}

TEST(atomics_lose_nothing_under_contention) {
  check_contention<float>();
  check_contention<double>();
  check_contention<int32_t>();
  check_contention<int8_t>();
  check_contention<half_t>();
  check_contention<bhalf_t>();
}

__global__ void rotate_through_shared_memory(index_t* out) {
  __shared__ index_t shared[96];
  const index_t thread = get_thread_local_1d_id();
  index_t value = get_thread_global_1d_id();
  for (index_t round = 0; round < 5; ++round) {
    shared[thread] = value;
    block_sync_lds();
    value = shared[(thread + 7) % get_block_size()];
    block_sync_lds();
  }
  const double far = platform::exchange_lanes(value + 0.25, 31 - thread % 32);
  out[get_thread_global_1d_id()] = static_cast<index_t>(4 * far) + 10000 * get_grid_size();
}

TEST(barriers_and_lane_exchanges_order_the_threads) {
  const check::Buffer<index_t> out(3 * 96, -1);
  check::launch(rotate_through_shared_memory, 3, 96, out.data());
  const auto values = out.Fetch();
  for (index_t i = 0; i < 3 * 96; ++i) {
    CHECK(values[i] == 4 * (i / 96 * 96 + ((i ^ 31) + 35) % 96) + 1 + 30000);
  }
}

#if !defined(CK_CUDA_COMPILER)
__global__ void wait_for_different_things() {
  get_thread_local_1d_id() == 0 ? block_sync_lds() : void(platform::exchange_lanes(1, 0));
}

TEST(the_emulation_reports_a_deadlock_and_recovers) {
  CHECK_THROWS(std::runtime_error, check::launch(wait_for_different_things, 1, 32));
  CHECK(get_block_size() == 1);
  barriers_and_lane_exchanges_order_the_threads();
}
#endif

__global__ void count_threads(int32_t* count) {
  make_dynamic_buffer<kGlobal>(count, 1).AtomicAdd(0, true, 1);
}

TEST(a_timed_launch_repeats_the_kernel) {
  const check::Buffer<int32_t> count(1, 0);
  CHECK(launch_and_time_kernel({}, count_threads, dim3(2), dim3(3), 0, count.data()) == 0);
  CHECK(count.Fetch()[0] == 6);
  CHECK(launch_and_time_kernel({nullptr, true}, count_threads, 1, 1, 0, count.data()) >= 0);
  CHECK(count.Fetch()[0] == 6 + 55);
  CHECK_THROWS(std::runtime_error,
               launch_and_time_kernel({}, count_threads, 1, 1025, 0, count.data()));
}
