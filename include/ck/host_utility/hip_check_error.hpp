// Turns a failed HIP call into std::runtime_error.
#pragma once

#include <stdexcept>
#include <string>

#include "ck/host_utility/hip_names.hpp"

inline void hip_check_error(hipError_t status, const std::string& call = "a HIP call") {
  if (status == hipSuccess) return;
  static_cast<void>(hipGetLastError());  // or the next launch would report it again
  throw std::runtime_error(call + " failed: " + hipGetErrorString(status));
}

#define HIP_CHECK_ERROR(...) \
  ::hip_check_error((__VA_ARGS__), __FILE__ ":" + std::to_string(__LINE__) + ": " #__VA_ARGS__)
