// How one of the port's fixed instances is called.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ck/platform/launch.hpp"

namespace pyck::port {

using ck::platform::stream_t;

/// Launches row `instance` of a library's list. Throws if there is none, or if the launch fails.
using Launch = void (*)(std::int32_t instance, const void* argument, stream_t stream);

/// The struct in an argument's bytes, which need not be aligned.
template <typename Argument>
Argument unpack(const void* bytes) {
  static_assert(std::is_trivially_copyable_v<Argument>);
  Argument argument;
  std::memcpy(&argument, bytes, sizeof argument);
  return argument;
}

}  // namespace pyck::port
