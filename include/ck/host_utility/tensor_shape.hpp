// The lengths and strides of a tensor on the host, for ck and ck_tile alike.
#pragma once

#include "ck/host_utility/list_to_string.hpp"
#include "ck/host_utility/standard_headers.hpp"

namespace ck::host_side {

template <typename Range>
using element_t = std::decay_t<decltype(*std::begin(std::declval<const Range&>()))>;

template <typename T, typename = void>
inline constexpr bool is_tensor = false;
template <typename T>
inline constexpr bool is_tensor<T, std::void_t<decltype(T::mDesc)>> = true;

template <typename Integer>
using if_size_t = std::enable_if_t<std::is_convertible_v<Integer, size_t>, bool>;

/// Accepts a vector or an array of integers.
template <typename Range>
using if_sizes_t =
    std::enable_if_t<std::is_convertible_v<element_t<Range>, size_t> && !is_tensor<Range>, bool>;

/// Lengths or strides, made from a braced list or a range of any integers.
struct Sizes {
  struct Size {
    template <typename Integer, if_size_t<Integer> = true>
    Size(Integer given) : value(static_cast<size_t>(given)) {
      if (const auto number = static_cast<std::ptrdiff_t>(value); number < 0) {
        throw std::invalid_argument("a host tensor cannot have a length or a stride of " +
                                    std::to_string(number));
      }
    }
    size_t value;
  };

  Sizes(std::initializer_list<Size> sizes) {
    for (const Size size : sizes) values.push_back(size.value);
  }

  template <typename Range, if_sizes_t<Range> = true>
  Sizes(const Range& sizes) {
    for (const Size size : sizes) values.push_back(size.value);
  }

  std::vector<size_t> values;
};

/// Strides count elements. Without them the tensor is packed and row-major.
/// Throws std::invalid_argument for a negative value, or for lists of different sizes.
class HostTensorDescriptor {
 public:
  HostTensorDescriptor() = default;

  template <typename Integer, if_size_t<Integer> = true>
  HostTensorDescriptor(std::initializer_list<Integer> lengths) : lengths_(Sizes(lengths).values) {
    Pack();
  }

  template <typename Range, if_sizes_t<Range> = true>
  HostTensorDescriptor(const Range& lengths) : lengths_(Sizes(lengths).values) {
    Pack();
  }

  HostTensorDescriptor(const Sizes& lengths, const Sizes& strides)
      : lengths_(lengths.values), strides_(strides.values) {
    if (lengths_.size() == strides_.size()) return;
    throw std::invalid_argument("give one stride for each of the lengths " +
                                detail::list_to_string(lengths_) + ", not " +
                                detail::list_to_string(strides_));
  }

  const std::vector<size_t>& GetLengths() const { return lengths_; }
  const std::vector<size_t>& GetStrides() const { return strides_; }
  size_t GetNumOfDimension() const { return lengths_.size(); }

  size_t GetElementSize() const {
    return std::accumulate(lengths_.begin(), lengths_.end(), size_t{1}, std::multiplies<>());
  }

  /// One more than the last offset. A dimension of length 0 adds nothing.
  size_t GetElementSpaceSize() const {
    size_t size = 1;
    for (size_t k = 0; k < lengths_.size(); ++k) {
      size_t reach = 0;
      if (__builtin_mul_overflow(std::max<size_t>(lengths_[k], 1) - 1, strides_[k], &reach) ||
          __builtin_add_overflow(size, reach, &size)) {
        throw std::length_error("a host tensor of lengths " + detail::list_to_string(lengths_) +
                                " is too large to address");
      }
    }
    return size;
  }

  size_t GetOffsetFromMultiIndex(const std::vector<size_t>& index) const { return Dot(index); }

  template <typename... Integers>
  size_t GetOffsetFromMultiIndex(Integers... index) const {
    return Dot(std::array<size_t, sizeof...(index)>{static_cast<size_t>(index)...});
  }

  /// Calls `f(index)` for each index in row-major order.
  template <typename F>
  void ForEachIndex(F f) const {
    std::vector<size_t> index(lengths_.size());
    for (size_t left = GetElementSize(); left > 0; --left) {
      f(std::as_const(index));
      for (size_t k = index.size(); k > 0 && ++index[k - 1] == lengths_[k - 1];) index[--k] = 0;
    }
  }

  // ck_tile's spellings.
  const std::vector<size_t>& get_lengths() const { return lengths_; }
  const std::vector<size_t>& get_strides() const { return strides_; }
  size_t get_length(size_t dim) const { return lengths_.at(dim); }
  size_t get_num_of_dimension() const { return GetNumOfDimension(); }
  size_t get_element_size() const { return GetElementSize(); }
  size_t get_element_space_size() const { return GetElementSpaceSize(); }

  friend std::ostream& operator<<(std::ostream& stream, const HostTensorDescriptor& desc) {
    return stream << "dim " << desc.lengths_.size() << ", lengths "
                  << detail::list_to_string(desc.lengths_, "{}") << ", strides "
                  << detail::list_to_string(desc.strides_, "{}");
  }

 private:
  void Pack() {
    strides_.assign(lengths_.size(), 1);
    for (size_t k = lengths_.size(); k > 1; --k)
      strides_[k - 2] = strides_[k - 1] * lengths_[k - 1];
  }

  template <typename Index>
  size_t Dot(const Index& index) const {
    if (index.size() != strides_.size()) RefuseIndex(index.size());
    return std::inner_product(index.begin(), index.end(), strides_.begin(), size_t{0});
  }

  [[noreturn]] void RefuseIndex(size_t entries) const {
    throw std::invalid_argument("an index of " + std::to_string(entries) +
                                " entries cannot address a host tensor of lengths " +
                                detail::list_to_string(lengths_));
  }

  std::vector<size_t> lengths_, strides_;
};

}  // namespace ck::host_side
