// Tensors on the host: ck's, under ck_tile's names.
#pragma once

#include "ck/host_utility/tensor.hpp"
#include "ck_tile/core/numeric/type_convert.hpp"

namespace ck_tile {

using ck::host_side::HostTensorDescriptor;
using ck::host_side::LogRange;
using ck::host_side::LogRangeAsType;

template <typename T>
struct HostTensor : ck::host_side::Tensor<T> {
  using ck::host_side::Tensor<T>::Tensor;

  const std::vector<size_t>& get_lengths() const { return this->GetLengths(); }
  const std::vector<size_t>& get_strides() const { return this->GetStrides(); }
  size_t get_length(size_t dim) const { return this->mDesc.get_length(dim); }
  size_t get_num_of_dimension() const { return this->GetNumOfDimension(); }
  size_t get_element_size() const { return this->GetElementSize(); }
  size_t get_element_space_size() const { return this->GetElementSpaceSize(); }
  size_t get_element_space_size_in_bytes() const { return this->GetElementSpaceSizeInBytes(); }

  template <typename To>
  HostTensor<To> CopyAsType() const {
    return HostTensor<To>(*this);
  }

  template <typename F>
  void ForEach(F&& f) {
    this->Visit(*this, f);
  }
  template <typename F>
  void ForEach(F&& f) const {
    this->Visit(*this, f);
  }
};

}  // namespace ck_tile
