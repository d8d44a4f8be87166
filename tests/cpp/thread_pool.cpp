// The CPU back end's threads. Tiles are plain memory, so ThreadSanitizer sees any that two threads
// take, and any write that the caller is not ordered after.
#include "backends/cpu/thread_pool.cpp"

#include <chrono>
#include <numeric>

#include "backends/cpu/share_tiles.hpp"
#include "check.hpp"

namespace {

/// How often each tile was run. `on_piece(begin)` is called on the thread that took the piece.
template <typename OnPiece>
void count_runs(std::vector<int>& runs, int piece, int seats, pyck_watch* watch, OnPiece on_piece) {
  const std::size_t scratch_bytes = runs.size() % 5 * 3000 + 1;
  pyck::cpu::share_tiles(runs.size(), piece, seats, scratch_bytes, watch,
                         [&](char* scratch, auto next_tiles) {
                           std::memset(scratch, 1, scratch_bytes);
                           for (int begin = 0, end = 0; next_tiles(begin, end);) {
                             on_piece(begin);
                             for (int tile = begin; tile < end; ++tile) runs[tile] += scratch[0];
                           }
                         });
}

bool each_once(const std::vector<int>& runs) { return runs == std::vector<int>(runs.size(), 1); }

bool runs_each_tile_once(int number) {
  std::vector<int> runs(number * 37 % 500);
  count_runs(runs, number % 7 + 1, number % 9 + 1, nullptr, [](int begin) {
    if (begin % 16 == 0) std::this_thread::yield();  // So that helpers come, even on one core.
  });
  return each_once(runs);
}

void dawdle(int) { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

}  // namespace

TEST(every_tile_runs_once) {
  for (int number = 0; number < 600; ++number) CHECK(runs_each_tile_once(number));
}

TEST(callers_share_the_pool) {
  std::atomic<int> wrong = 0;
  std::vector<std::thread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&wrong, caller] {
      for (int number = 0; number < 300; ++number) wrong += !runs_each_tile_once(number + caller);
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(wrong == 0);
}

TEST(helpers_take_part) {
  std::vector<int> runs(2);
  std::atomic<int> started = 0;
  count_runs(runs, 1, 2, nullptr, [&](int) {
    for (++started; started < 2;) std::this_thread::yield();
  });
  CHECK(each_once(runs));
}

TEST(a_job_rests_while_its_watch_runs_another) {
  static std::vector<int> runs;
  static int done_when_asked;
  for (const int seats : {1, 4}) {
    runs.assign(150 * seats, 0);
    done_when_asked = 0;
    pyck_watch watch{[] {
                       if (!done_when_asked)
                         done_when_asked = std::reduce(runs.begin(), runs.end());
                       return int{!runs_each_tile_once(44)};
                     },
                     0};
    count_runs(runs, 1, seats, &watch, dawdle);
    CHECK(0 < done_when_asked && done_when_asked < 150 * seats);
    CHECK(each_once(runs));
  }
}

TEST(a_watch_stops_a_job) {
  for (const int seats : {1, 4}) {
    std::vector<int> runs(5000 * seats);
    pyck_watch watch{[] { return 1; }, 0};
    CHECK_THROWS(pyck::Interrupted, count_runs(runs, 1, seats, &watch, dawdle));
    CHECK(*std::ranges::max_element(runs) == 1 && !each_once(runs));
    CHECK(runs_each_tile_once(44));
  }
}
