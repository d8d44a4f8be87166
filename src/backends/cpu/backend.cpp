// The CPU back end: compiled once for each instruction-set level, with hidden symbols.
#include "backends/backend.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <utility>

#include "backends/cpu/caches.hpp"
#include "backends/cpu/instances.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "backends/cpu/tile_shares.hpp"
#include "backends/status.hpp"
#include "ck/tensor_operation/cpu/gridwise_cache_tile.hpp"

namespace pyck::cpu {
namespace {

template <Instance Row>
using TileTransfer =
    std::conditional_t<Row.transfer == Transfer::Transpose,
                       ck::ThreadwiseTileTransfer_Transpose<Row.size>,
                       std::conditional_t<Row.transfer == Transfer::Shuffle,
                                          ck::ThreadwiseTileTransfer_Shuffle<Row.size>,
                                          ck::ThreadwiseTileTransfer_Blocks<Row.size>>>;

/// The calling thread's scratch memory, which it keeps from job to job. Null if there is no room.
char* thread_scratch(std::size_t bytes) noexcept {
  constexpr std::size_t kPage = 4096;
  thread_local std::unique_ptr<char, decltype([](char* p) { std::free(p); })> memory;
  thread_local std::size_t capacity = 0;
  if (!memory || capacity < bytes) {
    capacity = (bytes / kPage + 1) * kPage;
    memory.reset(static_cast<char*>(std::aligned_alloc(kPage, capacity)));
  }
  return memory.get();
}

template <Instance Row>
void launch(const Argument& argument, const char* src, char* dst, int threads) {
  using Gridwise = ck::GridwiseCacheTile<TileTransfer<Row>>;
  const ck::CacheTileProblem& problem = argument.problem;
  const std::size_t scratch_bytes = Gridwise::GetScratchBytes(problem);
  char* const own_scratch = thread_scratch(scratch_bytes);
  if (!own_scratch) throw std::bad_alloc();

  const int seats = std::min(threads, argument.useful_threads);
  if (seats <= 1) {
    return Gridwise::Run(problem, src, dst, own_scratch, [&](int& begin, int& end) {
      begin = std::exchange(end, problem.tiles.GetSize());
      return begin != end;
    });
  }

  constexpr int kMinTilesPerPiece = 8;
  const int piece = ck::math::integer_least_multiple(kMinTilesPerPiece, problem.tiles_per_panel);
  TileShares shares(problem.tiles.GetSize(), piece, seats);
  auto work = [&](int seat) {
    if (char* scratch = thread_scratch(scratch_bytes)) {
      Gridwise::Run(problem, src, dst, scratch,
                    [&](int& begin, int& end) { return shares.next(seat, begin, end); });
    }
  };
  run_with_helpers(
      seats, [](void* erased, int seat) noexcept { (*static_cast<decltype(work)*>(erased))(seat); },
      &work);
}

constexpr auto launchers = []<std::size_t... Rows>(std::index_sequence<Rows...>) {
  return std::array{&launch<instances[Rows]>...};
}(std::make_index_sequence<instances.size()>{});

pyck_status run(std::int32_t instance, const void* argument, const void* src, void* dst,
                const pyck_queue* queue) {
  return guarded([&] {
    launchers.at(instance)(*static_cast<const Argument*>(argument), static_cast<const char*>(src),
                           static_cast<char*>(dst), queue->threads);
  });
}

pyck_status describe(std::int32_t, pyck_machine* machine) {
  return guarded([&] { *machine = describe_caches(); });
}

constexpr pyck_backend backend{
    .abi_version = PYCK_ABI_VERSION,
    .target = PYCK_TARGET_CPU,
    .name = PYCK_BACKEND_NAME,
    .compiler = PYCK_COMPILER,
    .last_error = last_error,
    .describe = describe,
    .run = run,
    .runtime = nullptr,
};

}  // namespace
}  // namespace pyck::cpu

const pyck_backend* pyck_get_backend() { return &pyck::cpu::backend; }
