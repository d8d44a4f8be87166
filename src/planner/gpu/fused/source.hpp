// Writes a pass as a Program for one of the GPU's kernels.
#pragma once

#include <string>

#include "ck/engine/gpu/box_program_argument.hpp"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

/// What differs between the kernels. It holds only numbers, and names from our own tables.
struct ProgramText {
  const char* header;
  const char* gridwise;
  const char* block_size;

  /// The Argument's name and its first template arguments, up to the numbers of operands.
  std::string argument = {};
  std::string constants = {};
  std::vector<std::string> loads = {}, stores = {}, folds = {};  ///< the types of the accesses

  /// For each value with a form but the stores, how its place gives it, and likewise for a Reduce
  /// or a row's Gather, up to the last argument; and a bit for each direction in which a thread's
  /// places share it.
  std::vector<std::string> reads = {};
  std::vector<unsigned> shared_along = {};
  unsigned directions = 0;  ///< those in which a thread has several places
};

/// All but the kernel's entry.
std::string write_program(const Pass& pass, const ProgramText& text);

/// With an entry that takes the program's Argument; or, if `batch` is not 0, a LaunchBatch of so
/// many.
std::string with_entry(const std::string& program, int batch = 0);

std::string name_of(ck::BoxStep step);

/// The number of `entry` in `list`, counted from `first`.
std::string position_in(const std::vector<int>& list, int entry, int first = 0);

}  // namespace pyck::fused
