// ck_tile's encodings with lists of any length, for encoding.pxi. The logic is all the port's.
#pragma once

#include <vector>

#include "ck_tile/core/tensor/transpose_rules.hpp"

namespace pyck::encoding {

namespace port = ck_tile::detail;
using ck::index_t;

struct Vectors {
  template <typename T>
  using List = std::vector<T>;
};

using Encoding = port::EncodingValue<Vectors>;

inline Encoding quad(size_t item_bytes, index_t lanes, bool output) {
  return port::quad<Vectors>(port::quad_run_length(item_bytes), lanes, output);
}

inline index_t find_lane_group_size(const Encoding& e, size_t item_bytes, bool output) {
  return port::find_lane_group_size(e, port::quad_run_length(item_bytes), output);
}

/// Adds X and sets R for each of `count` rows of P's and Y's. Requires: `e` is well formed.
inline void map_indices(const Encoding& e, size_t count, const index_t* ps_ys, index_t* xs,
                        index_t* rs) {
  const auto terms = e.Terms();
  for (size_t row = 0; row < count; ++row) {
    for (const port::Term& term : terms) {
      term.AddTo(xs, ps_ys);
      term.SetReplica(rs, ps_ys);
    }
    ps_ys += e.ps.size() + e.ys.size();
    xs += e.NDimX();
    rs += e.CountOf(0);
  }
}

}  // namespace pyck::encoding
