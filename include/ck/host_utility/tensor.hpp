// A tensor that owns its elements on the host: ck's Tensor, and the base of ck_tile's HostTensor.
#pragma once

#include "ck/host_utility/tensor_shape.hpp"
#include "ck/utility/type_convert.hpp"

namespace ck::host_side {

/// Its elements start as zeros. Iterators and `size()` cover the gaps between them too.
template <typename T>
struct Tensor {
  using Descriptor = HostTensorDescriptor;
  using Data = std::vector<T>;

  Tensor(const Descriptor& desc) : mDesc(desc), mData(desc.GetElementSpaceSize()) {}

  template <typename Integer, if_size_t<Integer> = true>
  Tensor(std::initializer_list<Integer> lengths) : Tensor(Descriptor(lengths)) {}

  template <typename Range, if_sizes_t<Range> = true>
  Tensor(const Range& lengths) : Tensor(Descriptor(lengths)) {}

  Tensor(const Sizes& lengths, const Sizes& strides) : Tensor(Descriptor(lengths, strides)) {}

  template <typename From>
  explicit Tensor(const Tensor<From>& other) : Tensor(other.mDesc) {
    std::transform(other.begin(), other.end(), begin(), [](From x) { return type_convert<T>(x); });
  }

  template <typename To>
  Tensor<To> CopyAsType() const {
    return Tensor<To>(*this);
  }

  const std::vector<size_t>& GetLengths() const { return mDesc.GetLengths(); }
  const std::vector<size_t>& GetStrides() const { return mDesc.GetStrides(); }
  size_t GetNumOfDimension() const { return mDesc.GetNumOfDimension(); }
  size_t GetElementSize() const { return mDesc.GetElementSize(); }
  size_t GetElementSpaceSize() const { return mDesc.GetElementSpaceSize(); }
  size_t GetElementSpaceSizeInBytes() const { return sizeof(T) * GetElementSpaceSize(); }

  /// The index is some integers, or a std::vector<size_t>.
  template <typename... Index>
  size_t GetOffsetFromMultiIndex(const Index&... index) const {
    return mDesc.GetOffsetFromMultiIndex(index...);
  }
  template <typename... Index>
  T& operator()(const Index&... index) {
    return mData[GetOffsetFromMultiIndex(index...)];
  }
  template <typename... Index>
  const T& operator()(const Index&... index) const {
    return mData[GetOffsetFromMultiIndex(index...)];
  }
  T& operator()(const std::vector<size_t>& index) { return mData[GetOffsetFromMultiIndex(index)]; }
  const T& operator()(const std::vector<size_t>& index) const {
    return mData[GetOffsetFromMultiIndex(index)];
  }

  auto begin() { return mData.begin(); }
  auto begin() const { return mData.begin(); }
  auto end() { return mData.end(); }
  auto end() const { return mData.end(); }
  T* data() { return mData.data(); }
  const T* data() const { return mData.data(); }
  size_t size() const { return mData.size(); }

  void SetZero() { std::fill(begin(), end(), T{}); }

  /// Calls `f(tensor, index)` for each index in row-major order.
  template <typename F>
  void ForEach(F&& f) {
    Visit(*this, f);
  }
  template <typename F>
  void ForEach(F&& f) const {
    Visit(*this, f);
  }

  /// Stores `generator(i...)` at each index, in row-major order whatever the count of threads.
  /// Throws std::runtime_error past 12 dimensions, or if the generator cannot take that many.
  template <typename Generator>
  void GenerateTensorValue(Generator generator, size_t /*threads*/ = 1) {
    Generate(generator, std::index_sequence<0>{});
  }

  Descriptor mDesc;
  Data mData;

 protected:
  template <typename Self, typename F>
  static void Visit(Self& self, F& f) {
    std::vector<size_t> copy;  // which `f` may change
    self.mDesc.ForEachIndex([&](const std::vector<size_t>& index) { f(self, copy = index); });
  }

 private:
  static constexpr size_t kMostGeneratedDimensions = 12;

  template <typename Generator, size_t... Ks>
  void Generate(Generator& generator, std::index_sequence<Ks...>) {
    constexpr size_t kRank = sizeof...(Ks);
    if constexpr (std::is_invocable_v<Generator&, decltype(Ks)...>) {
      if (GetNumOfDimension() == kRank) {
        return mDesc.ForEachIndex(
            [&](const std::vector<size_t>& index) { (*this)(index) = generator(index[Ks]...); });
      }
    }
    if constexpr (kRank < kMostGeneratedDimensions) {
      Generate(generator, std::make_index_sequence<kRank + 1>{});
    } else {
      throw std::runtime_error("cannot generate a tensor of lengths " +
                               detail::list_to_string(GetLengths()) +
                               ": it needs 1 to 12 dimensions, and a generator of as many indices");
    }
  }
};

/// Prints each element, with the separator between them.
template <typename As, typename Range>
std::ostream& LogRangeAsType(std::ostream& stream, Range&& range, const std::string& separator) {
  bool is_first = true;
  for (const auto& element : range) {
    stream << (std::exchange(is_first, false) ? "" : separator);
    if constexpr (std::is_enum_v<element_t<Range>>) {
      stream << type_convert<As>(element);
    } else {
      stream << static_cast<As>(element);
    }
  }
  return stream;
}

template <typename Range>
std::ostream& LogRange(std::ostream& stream, Range&& range, const std::string& separator) {
  return LogRangeAsType<detail::read_as_t<element_t<Range>>>(stream, range, separator);
}

}  // namespace ck::host_side
