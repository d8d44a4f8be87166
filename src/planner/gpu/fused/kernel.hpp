// What the GPU's kernels for a pass have in common: their operands, and how they are launched.
#pragma once

#include <cstring>
#include <limits>
#include <string>

#include "backends/backend.h"
#include "planner/fused/pass.hpp"

namespace pyck::fused {

inline bool fits_32_bits(int64_t x) {
  return std::abs(x) <= std::numeric_limits<std::int32_t>::max();
}

/// About how many simple instructions a value takes.
int64_t work_of(const Value& value);

/// A form is valid from 0 up to this.
int64_t limit_of(const Value& value, const std::vector<Placement>& placements);

/// The order of the tensors and the scalars that end a kernel's argument.
struct Operands {
  explicit Operands(const Pass& pass);

  std::vector<int> tensors;  ///< arrays
  std::vector<int> scalars;  ///< values: Scalars and Constants
};

struct LaunchSize {
  int64_t blocks, threads, shared_bytes = 0;
};

/// A kernel's argument, complete but for the caller's addresses and scalars.
class KernelArgument {
 public:
  template <typename T>
  void append(const T& part) {
    static_assert(sizeof(T) % 8 == 0);
    const char* const first = reinterpret_cast<const char*>(&part);
    bytes_.insert(bytes_.end(), first, first + sizeof part);
  }

  template <typename T>
  void replace_first(const T& part) {
    std::memcpy(bytes_.data(), &part, sizeof part);
  }

  /// Appends the operands. A pass that has no scalar gets `spare`.
  /// Throws std::invalid_argument if CUDA could not launch it.
  void finish(const Pass& pass, const std::vector<Placement>& placements, LaunchSize size,
              ScalarValue spare = {});

  /// Writes it, for that call, to `size()` bytes.
  void bind(char* bound, char* const* arrays, const ScalarValue* scalars) const;

  std::size_t size() const { return bytes_.size(); }
  LaunchSize launch_size() const { return size_; }
  int64_t held_bytes() const { return bytes_.capacity(); }

  static constexpr std::size_t kMaxBytes = 32'760;  // CUDA's limit on a kernel's parameters

 private:
  std::vector<char> bytes_;
  LaunchSize size_{};
  std::vector<std::pair<std::size_t, int>> arrays_at_, scalars_at_;
};

/// One kernel, and the launches of it that run a pass.
struct Kernel {
  std::string program;  ///< from write_program; empty for a fixed instance
  std::vector<KernelArgument> launches;
  std::string description;
  std::string slow_paths = {};
};

}  // namespace pyck::fused
