// Which encodings a transposing load takes, and what it gives back, on encodings as plain values.
//
// A quad is the tile that one group of lanes transposes: V x L on the way in and L x V on the way
// out, where V elements are 8 bytes and L is the size of the group.
#pragma once

#include "ck_tile/core/tensor/encoding_value.hpp"

namespace ck_tile::detail {

CK_HOST_DEVICE constexpr bool is_lane_group_size(index_t lanes) {
  return lanes == 16 || lanes == 32 || lanes == 64;
}

/// V. As upstream, every size but 2 bytes counts as 1.
CK_HOST_DEVICE constexpr index_t quad_run_length(size_t item_bytes) {
  return item_bytes == 2 ? 4 : 8;
}

template <typename Lists>
CK_HOST_DEVICE constexpr EncodingValue<Lists> quad(index_t run, index_t lanes, bool output) {
  using Lengths = typename EncodingValue<Lists>::Lengths;
  using Factors = typename EncodingValue<Lists>::Factors;
  EncodingValue<Lists> e{};
  e.lengths.push_back({});
  if (output) {
    e.lengths.push_back(list_of<Lengths>(lanes));
    e.lengths.push_back(list_of<Lengths>(run));
    e.ps.push_back(list_of<Factors>(Factor{1, 0}));
  } else {
    e.lengths.push_back(list_of<Lengths>(run));
    e.lengths.push_back(list_of<Lengths>(lanes / 16, 16 / run, run));
    e.ps.push_back(list_of<Factors>(Factor{2, 0}, Factor{1, 0}, Factor{2, 1}));
  }
  e.ys.push_back({2, e.CountOf(2) - 1});
  return e;
}

/// The five rules under which an encoding ends with a quad. Each is judged on its own.
struct QuadMatch {
  CK_HOST_DEVICE constexpr bool IsValid() const {
    return dims_valid && suffix_valid_dim0 && suffix_valid_dim1 && ps_mapping_valid &&
           ys_mapping_valid;
  }

  bool dims_valid = false;
  bool suffix_valid_dim0 = false;
  bool suffix_valid_dim1 = false;
  bool ps_mapping_valid = false;
  bool ys_mapping_valid = false;
};

template <typename List>
CK_HOST_DEVICE constexpr bool ends_with(const List& list, const List& suffix) {
  const index_t skipped = count(list) - count(suffix);
  if (skipped < 0) return false;
  for (index_t i = 0; i < count(suffix); ++i) {
    if (!(list[skipped + i] == suffix[i])) return false;
  }
  return true;
}

/// The factors of the quad's P, under the names that they have at the end of `e`.
template <typename Lists>
CK_HOST_DEVICE constexpr auto quad_lanes_in(const EncodingValue<Lists>& e,
                                            const EncodingValue<Lists>& quad) {
  auto lanes = quad.ps.back();
  for (index_t i = 0; i < count(lanes); ++i) {
    lanes[i].minor += e.CountOf(lanes[i].major) - quad.CountOf(lanes[i].major);
  }
  return lanes;
}

/// `e` need not be well formed.
template <typename Lists>
CK_HOST_DEVICE constexpr QuadMatch match_quad(const EncodingValue<Lists>& e,
                                              const EncodingValue<Lists>& quad) {
  const Factor last_of_h1{2, e.CountOf(2) - 1};
  return {e.NDimX() == 2, e.NDimX() >= 1 && ends_with(e.lengths[1], quad.lengths[1]),
          e.NDimX() >= 2 && ends_with(e.lengths[2], quad.lengths[2]),
          count(e.ps) > 0 && ends_with(e.ps.back(), quad_lanes_in(e, quad)),
          count(e.ys) > 0 && e.Has(last_of_h1) && e.ys.back() == last_of_h1};
}

/// The size of lane group whose quad `e` ends with, or 0.
template <typename Lists>
CK_HOST_DEVICE constexpr index_t find_lane_group_size(const EncodingValue<Lists>& e, index_t run,
                                                      bool output) {
  for (index_t lanes = 16; is_lane_group_size(lanes); lanes *= 2) {
    if (match_quad(e, quad<Lists>(run, lanes, output)).IsValid()) return lanes;
  }
  return 0;
}

template <typename List>
CK_HOST_DEVICE constexpr List without_last(const List& list, index_t dropped) {
  List rest{};
  for (index_t i = 0; i < count(list) - dropped; ++i) rest.push_back(list[i]);
  return rest;
}

template <typename Factors>
CK_HOST_DEVICE constexpr Factors with_dimensions_swapped(Factors factors) {
  for (index_t i = 0; i < count(factors); ++i) {
    if (factors[i].major != 0) factors[i].major = 3 - factors[i].major;
  }
  return factors;
}

/// Takes the quad `from` off the end of `e`, swaps the two dimensions of the rest, and puts the
/// quad `to` in its place. Requires: match_quad(e, from).IsValid().
/// Ensures: transposed(transposed(e, from, to), to, from) equals e.
template <typename Lists>
CK_HOST_DEVICE constexpr EncodingValue<Lists> transposed(const EncodingValue<Lists>& e,
                                                         const EncodingValue<Lists>& from,
                                                         EncodingValue<Lists> to) {
  EncodingValue<Lists> result{};
  result.lengths.push_back(e.lengths[0]);
  result.lengths.push_back(without_last(e.lengths[2], from.CountOf(2)));
  result.lengths.push_back(without_last(e.lengths[1], from.CountOf(1)));
  for (index_t k = 0; k < count(e.ps); ++k) {
    const index_t dropped = k + 1 == count(e.ps) ? count(from.ps.back()) : 0;
    result.ps.push_back(with_dimensions_swapped(without_last(e.ps[k], dropped)));
  }
  result.ys = with_dimensions_swapped(without_last(e.ys, 1));

  nest_factors(result, to);
  for (index_t i = 0; i < count(to.ps.back()); ++i) result.ps.back().push_back(to.ps.back()[i]);
  result.ys.push_back(to.ys.back());
  return result;
}

}  // namespace ck_tile::detail
