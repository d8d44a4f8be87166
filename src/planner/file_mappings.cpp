#include "planner/file_mappings.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

namespace pyck {
namespace {

struct Mapping {
  bool has_file_of(const Mapping& other) const {
    return major == other.major && minor == other.minor && inode == other.inode;
  }

  unsigned major = 0, minor = 0;
  std::uint64_t inode = 0;
  std::uintptr_t origin = 0;  ///< where the file's first byte would be
  bool is_shared = false;     ///< writes reach the file
};

/// From a line of /proc/self/maps. Nothing for the process's own memory, or for the GPU driver's,
/// which maps unrelated buffers at the same offset.
std::optional<Mapping> parse(const char* line) {
  Mapping mapping;
  std::uintptr_t start = 0, offset = 0;
  char sharing = 0;
  std::sscanf(line, "%" SCNxPTR "-%*x %*3c%c %" SCNxPTR " %x:%x %" SCNu64, &start, &sharing,
              &offset, &mapping.major, &mapping.minor, &mapping.inode);
  if (mapping.has_file_of({}) || std::strstr(line, " /dev/nvidia")) return {};
  mapping.origin = start - offset;
  mapping.is_shared = sharing == 's';
  return mapping;
}

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// The kernel writes the list in ascending order as it is read, and new mappings tend to lie
/// lowest. So stopping at the highest address spares most of it.
std::vector<std::optional<Mapping>> mappings_at(std::span<void* const> addresses) {
  std::vector<std::optional<Mapping>> found(addresses.size());
  const std::unique_ptr<std::FILE, CloseFile> maps(std::fopen("/proc/self/maps", "re"));
  const auto highest = reinterpret_cast<std::uintptr_t>(std::ranges::max(addresses));
  char line[256];  // A longer one comes in pieces, of which the first tells all that is needed.
  for (bool is_first_piece = true; maps && std::fgets(line, sizeof line, maps.get());
       is_first_piece = std::strchr(line, '\n')) {
    if (!is_first_piece) continue;
    char* dash = nullptr;
    const std::uintptr_t start = std::strtoull(line, &dash, 16);
    const std::uintptr_t end = std::strtoull(dash + 1, nullptr, 16);
    for (std::size_t k = 0; k < addresses.size(); ++k) {
      const auto address = reinterpret_cast<std::uintptr_t>(addresses[k]);
      if (start <= address && address < end) found[k] = parse(line);
    }
    if (highest < end) break;
  }
  return found;
}

}  // namespace

bool unify_mappings(std::span<void*> addresses, std::size_t inputs) {
  // Each file gets a range of its own, above every real address.
  constexpr std::uintptr_t kFirstFile = std::uintptr_t{1} << 60;
  constexpr std::uintptr_t kFileBytes = std::uintptr_t{1} << 54;

  auto mappings = mappings_at(addresses);
  bool is_mapped_twice = false;
  for (std::size_t k = 0; k < addresses.size(); ++k) {
    const bool is_written = k >= inputs;
    if (mappings[k] && is_written && !mappings[k]->is_shared) mappings[k].reset();
    if (!mappings[k]) continue;
    std::size_t first = k;
    for (std::size_t other = k; other-- > 0;) {
      if (!mappings[other] || !mappings[other]->has_file_of(*mappings[k])) continue;
      first = other;
      is_mapped_twice |= is_written && mappings[other]->origin != mappings[k]->origin;
    }
    const auto offset = reinterpret_cast<std::uintptr_t>(addresses[k]) - mappings[k]->origin;
    addresses[k] = reinterpret_cast<void*>(kFirstFile + first * kFileBytes + offset);
  }
  return is_mapped_twice;
}

}  // namespace pyck
