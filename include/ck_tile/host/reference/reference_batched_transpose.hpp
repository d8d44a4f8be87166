// A move between NCHW and NHWC on the host, to check the kernel against.
#pragma once

#include "ck_tile/host/reference/reference_permute.hpp"

namespace ck_tile {

/// Throws as reference_permute does, and for any other pair of layouts.
template <typename T>
void reference_batched_transpose(const HostTensor<T>& x, HostTensor<T>& y,
                                 const std::string& layout_in = "NCHW",
                                 const std::string& layout_out = "NHWC") {
  if (layout_in == "NCHW" && layout_out == "NHWC") return reference_permute(x, y, {0, 2, 3, 1});
  if (layout_in == "NHWC" && layout_out == "NCHW") return reference_permute(x, y, {0, 3, 1, 2});
  throw std::invalid_argument("cannot transpose from '" + layout_in + "' to '" + layout_out +
                              "': one must be NCHW, and the other NHWC");
}

}  // namespace ck_tile
