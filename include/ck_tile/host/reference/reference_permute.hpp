// A permute as a plain loop over host tensors, to check the kernels against.
#pragma once

#include "ck_tile/host/host_tensor.hpp"

namespace ck_tile {

namespace detail {

/// The layout in which index j stands for index `perm[j]` of `desc`.
inline HostTensorDescriptor permuted(const HostTensorDescriptor& desc,
                                     const std::vector<index_t>& perm) {
  std::vector<index_t> axes(desc.GetNumOfDimension());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::is_permutation(perm.begin(), perm.end(), axes.begin(), axes.end())) {
    throw std::invalid_argument(ck::detail::list_to_string(perm) +
                                " does not name each axis once, for a tensor of lengths " +
                                ck::detail::list_to_string(desc.GetLengths()));
  }
  std::vector<size_t> lengths, strides;
  for (const index_t axis : perm) {
    lengths.push_back(desc.GetLengths()[axis]);
    strides.push_back(desc.GetStrides()[axis]);
  }
  return {lengths, strides};
}

}  // namespace detail

/// Axis j of `y` is axis `perm[j]` of `x`. Throws std::invalid_argument, with nothing written, for
/// a bad permutation or a `y` of other lengths.
template <typename T>
void reference_permute(const HostTensor<T>& x, HostTensor<T>& y, const std::vector<index_t>& perm) {
  const HostTensorDescriptor source = detail::permuted(x.mDesc, perm);
  if (source.GetLengths() != y.get_lengths()) {
    throw std::invalid_argument("the result has lengths " +
                                ck::detail::list_to_string(source.GetLengths()) + ", but y has " +
                                ck::detail::list_to_string(y.get_lengths()));
  }
  source.ForEachIndex([&](const std::vector<size_t>& index) {
    y(index) = x.mData[source.GetOffsetFromMultiIndex(index)];
  });
}

template <typename T>
HostTensor<T> reference_permute(const HostTensor<T>& x, const std::vector<index_t>& perm) {
  HostTensor<T> y(detail::permuted(x.mDesc, perm).GetLengths());
  reference_permute(x, y, perm);
  return y;
}

}  // namespace ck_tile
