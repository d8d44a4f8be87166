// Launches of one kernel from several host threads.
#include <thread>

#include "check.hpp"
#include "ck/platform/memory.hpp"

__global__ void count_through_shared_memory(int* count, int shared_bytes) {
  volatile char* last = ck::platform::dynamic_shared_memory() + shared_bytes - 1;
  *last = 1;
  ck::platform::atomic_add(count, int{*last});
}

TEST(threads_may_ask_for_different_amounts_of_shared_memory) {
  constexpr int kLaunches = 2000;
  const check::Buffer<int> count(1, 0);
  const auto launch_with = [&](int bytes) {
    for (int i = 0; i < kLaunches; ++i) {
      ck::platform::launch(count_through_shared_memory, {1, 1, static_cast<size_t>(bytes)}, nullptr,
                           count.data(), bytes);
    }
  };

  // Both are more than a kernel gets without asking.
  std::thread other(launch_with, 50 << 10);
  launch_with(60 << 10);
  other.join();

  CHECK(count.Fetch()[0] == 2 * kLaunches);
}
