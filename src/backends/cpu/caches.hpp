// The sizes of this machine's caches.
#pragma once

#include <cstdio>

#include "backends/backend.h"

namespace pyck::cpu {

/// Reads them from Linux, which gives the slice that one core can use rather than the package's
/// total. Where it cannot tell, they are those of a modest machine.
inline pyck_machine describe_caches() {
  auto read = [](int index, const char* name) {
    char path[96];
    std::snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    long number = 0;
    if (std::FILE* file = std::fopen(path, "re")) {
      if (std::fscanf(file, "%ld", &number) != 1) number = 0;
      std::fclose(file);
    }
    return number;
  };
  pyck_machine machine{.core_cache_bytes = 512 << 10, .shared_cache_bytes = 8 << 20};
  for (int index = 0; const long level = read(index, "level"); ++index) {
    const long bytes = read(index, "size") << 10;
    if (bytes > 0 && level == 2) machine.core_cache_bytes = bytes;
    if (bytes > 0 && level == 3) machine.shared_cache_bytes = bytes;
  }
  return machine;
}

}  // namespace pyck::cpu
