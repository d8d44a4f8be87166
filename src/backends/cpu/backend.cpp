// The CPU back end: compiled once for each instruction-set level, with hidden symbols.
#include "backends/backend.h"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "backends/cpu/block_functions.hpp"
#include "backends/cpu/caches.hpp"
#include "backends/cpu/fold_functions.hpp"
#include "backends/cpu/instances.hpp"
#include "backends/cpu/link_functions.hpp"
#include "backends/cpu/share_tiles.hpp"
#include "backends/status.hpp"
#include "ck/engine/cpu/gridwise_block_program.hpp"
#include "ck/engine/cpu/gridwise_cache_tile.hpp"

namespace pyck::cpu {
namespace {

template <Instance Row>
auto make_transfer() {
  if constexpr (Row.transfer == Transfer::Transpose) {
    return ck::ThreadwiseTileTransfer_Transpose<Row.size, ck::Lanes::DownColumns>{};
  } else if constexpr (Row.transfer == Transfer::TransposeAlongRows) {
    return ck::ThreadwiseTileTransfer_Transpose<Row.size, ck::Lanes::AlongRows>{};
  } else if constexpr (Row.transfer == Transfer::TransposeInHalves) {
    return ck::ThreadwiseTileTransfer_Transpose<Row.size, ck::Lanes::InHalves>{};
  } else if constexpr (Row.transfer == Transfer::Shuffle) {
    return ck::ThreadwiseTileTransfer_Shuffle<Row.size>{};
  } else {
    return ck::ThreadwiseTileTransfer_Blocks<Row.size>{};
  }
}

template <Instance Row>
using TileTransfer = decltype(make_transfer<Row>());

constexpr int kMinTilesPerPiece = 8;

template <Instance Row>
void launch(const Argument& argument, const char* src, char* dst, const pyck_queue& queue) {
  using Gridwise = ck::GridwiseCacheTile<TileTransfer<Row>>;
  const ck::CacheTileProblem& problem = argument.problem;
  share_tiles(problem.tiles.GetSize(),
              ck::math::integer_least_multiple(kMinTilesPerPiece, problem.tiles_per_panel),
              std::min(queue.threads, argument.useful_threads), Gridwise::GetScratchBytes(problem),
              queue.watch,
              [&](char* scratch, auto next) { Gridwise::Run(problem, src, dst, scratch, next); });
}

struct Functions {
  void (*launch)(const Argument&, const char*, char*, const pyck_queue&);
  decltype(&TileTransfer<instances[0]>::Run) transfer;
};

constexpr auto functions = []<std::size_t... Rows>(std::index_sequence<Rows...>) {
  return std::array{Functions{&launch<instances[Rows]>, &TileTransfer<instances[Rows]>::Run}...};
}(std::make_index_sequence<instances.size()>{});

struct Library {
  static auto GetTransfer(int row) { return functions[row].transfer; }

  static auto GetLink(int row) { return find_link_function(row); }

  static FoldFunction GetFold(int number) {
    return find_fold_function(Operation(number >> 16 & 0xff), DataType(number >> 8 & 0xff),
                              number >> 24);
  }

  static BlockFunction GetFunction(int number) {
    const auto op = Operation(number >> 16 & 0xff);
    const auto operand = DataType(number >> 8 & 0xff), result = DataType(number & 0xff);
    const BlockFunction quicker = number >> 24 ? find_uniform_function(op, operand) : nullptr;
    return quicker ? quicker : find_block_function(op, operand, result);
  }
};

void launch_program(const ProgramArgument& argument, const pyck_queue& queue) {
  using Gridwise = ck::GridwiseBlockProgram<Library>;
  static_assert(Gridwise::kScalarBytes == sizeof(ScalarValue));
  const ck::BlockStages& stages = *argument.stages;
  share_tiles(stages.programs[0].tiles, argument.tiles_per_piece,
              std::min(queue.threads, argument.useful_threads), Gridwise::GetScratchBytes(stages),
              queue.watch, [&](char* scratch, auto next) {
                Gridwise::Run(stages, argument.arrays, argument.scalars, scratch, next);
              });
}

pyck_status run(std::int32_t instance, const void* argument, const void* src, void* dst,
                const pyck_queue* queue) {
  return guarded([&] {
    if (instance == kProgramInstance) {
      return launch_program(*static_cast<const ProgramArgument*>(argument), *queue);
    }
    functions.at(instance).launch(*static_cast<const Argument*>(argument),
                                  static_cast<const char*>(src), static_cast<char*>(dst), *queue);
  });
}

/// glibc aborts if it has no memory for a thread's first use of a library's thread-local variables.
bool has_room_for_thread_locals() {
  void* volatile room = std::malloc(64 << 10);
  const bool found = room != nullptr;
  std::free(room);
  return found;
}

pyck_status share(std::int32_t count, void (*work)(void*, std::int32_t, std::int32_t),
                  void* context, const pyck_queue* queue) {
  return guarded([&] {
    const int seats = std::clamp(count, 1, queue->threads);
    const int piece = std::clamp(count / (16 * seats), 1, 64);
    const auto caller = std::this_thread::get_id();
    share_tiles(count, piece, seats, 1, queue->watch, [&](char*, auto next) {
      if (std::this_thread::get_id() != caller && !has_room_for_thread_locals()) return;
      for (int begin = 0, end = 0; next(begin, end);) work(context, begin, end);
    });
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
    .share = share,
};

}  // namespace
}  // namespace pyck::cpu

const pyck_backend* pyck_get_backend() { return &pyck::cpu::backend; }
