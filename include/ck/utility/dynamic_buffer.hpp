// A view of memory, read and written a raw vector at a time.
#pragma once

#include "ck/platform/memory.hpp"
#include "ck/utility/type_convert.hpp"

namespace ck {

/// A cache hint, which has no effect here.
enum struct AmdBufferCoherenceEnum { DefaultCoherence, GLC, SLC, GLC_SLC };

/// X is T or a raw vector of it, and offsets count Ts. An invalid access touches no memory. In
/// Global memory, scalars outside [0, size) read as zero and are not written. A misaligned vector
/// is moved scalar by scalar.
template <AddressSpaceEnum AddressSpace, typename T, typename ElementSpaceSize,
          bool InvalidElementUseNumericalZeroValue,
          AmdBufferCoherenceEnum = AmdBufferCoherenceEnum::DefaultCoherence>
struct DynamicBuffer {
  using type = T;

  T* p_data_;
  ElementSpaceSize element_space_size_;
  remove_cv_t<T> invalid_element_value_;

  CK_HOST_DEVICE constexpr DynamicBuffer(T* p_data, ElementSpaceSize element_space_size,
                                         remove_cv_t<T> invalid_element_value = {})
      : p_data_(p_data),
        element_space_size_(element_space_size),
        invalid_element_value_(invalid_element_value) {}

  CK_HOST_DEVICE static constexpr AddressSpaceEnum GetAddressSpace() { return AddressSpace; }
  CK_HOST_DEVICE static constexpr bool IsStaticBuffer() { return false; }
  CK_HOST_DEVICE static constexpr bool IsDynamicBuffer() { return true; }

  CK_HOST_DEVICE constexpr const T& operator[](long_index_t i) const { return p_data_[i]; }
  CK_HOST_DEVICE constexpr T& operator()(long_index_t i) { return p_data_[i]; }

  template <typename X>
  CK_HOST_DEVICE X Get(long_index_t i, bool is_valid) const {
    using Bits = conditional_t<kIsOneAccess<X>, platform::bits_t<sizeof(X)>, X>;
    // Kept as bits until the branches join, or a GPU compiler spends a register on each byte.
    Bits bits{};
    if (is_valid && IsWhole<X>(i)) {
      bits = bit_cast<Bits>(platform::load<X>(p_data_ + i));
    } else if (is_valid) {
      Scalar scalars[kWidth<X>] = {};
      ForEachScalar<X>(i, [&](T* scalar, index_t lane) { scalars[lane] = *scalar; });
      platform::copy_bytes(&bits, scalars, sizeof(X));
    } else if constexpr (!InvalidElementUseNumericalZeroValue) {
      bits = bit_cast<Bits>(detail::broadcast<X>(invalid_element_value_));
    }
    return bit_cast<X>(bits);
  }

  template <typename X>
  CK_HOST_DEVICE void Set(long_index_t i, bool is_valid, const X& x) const {
    if (is_valid && IsWhole<X>(i)) {
      platform::store(p_data_ + i, x);
    } else {
      Apply(i, is_valid, x, [](T* scalar, Scalar value) { *scalar = value; });
    }
  }

  template <typename X>
  CK_HOST_DEVICE void AtomicAdd(long_index_t i, bool is_valid, const X& x) const {
    static_assert(AddressSpace == AddressSpaceEnum::Global, "atomics need Global memory");
    Apply(i, is_valid, x, [](T* scalar, Scalar value) { platform::atomic_add(scalar, value); });
  }

  template <typename X>
  CK_HOST_DEVICE void AtomicMax(long_index_t i, bool is_valid, const X& x) const {
    static_assert(AddressSpace == AddressSpaceEnum::Global, "atomics need Global memory");
    Apply(i, is_valid, x, [](T* scalar, Scalar value) { platform::atomic_max(scalar, value); });
  }

  template <InMemoryDataOperationEnum Op, typename X>
  CK_HOST_DEVICE void Update(long_index_t i, bool is_valid, const X& x) const {
    if constexpr (Op == InMemoryDataOperationEnum::Set) {
      Set(i, is_valid, x);
    } else if constexpr (Op == InMemoryDataOperationEnum::AtomicAdd) {
      AtomicAdd(i, is_valid, x);
    } else if constexpr (Op == InMemoryDataOperationEnum::AtomicMax) {
      AtomicMax(i, is_valid, x);
    } else {
      X sum = Get<X>(i, is_valid);
      for (index_t lane = 0; lane < kWidth<X>; ++lane) {
        Scalar& scalar = detail::lane_of(sum, lane);
        scalar = type_convert<Scalar>(scalar + detail::lane_of(x, lane));
      }
      Set(i, is_valid, sum);
    }
  }

 private:
  using Scalar = remove_cv_t<T>;

  template <typename X>
  static constexpr index_t kWidth = sizeof(X) / sizeof(T);

  template <typename X>
  static constexpr bool kIsOneAccess = (sizeof(X) & (sizeof(X) - 1)) == 0;

  CK_HOST_DEVICE bool Holds([[maybe_unused]] long_index_t i, [[maybe_unused]] index_t count) const {
    if constexpr (AddressSpace == AddressSpaceEnum::Global) {
      return 0 <= i && i <= static_cast<long_index_t>(element_space_size_) - count;
    } else {
      return true;
    }
  }

  template <typename X>
  CK_HOST_DEVICE bool IsWhole(long_index_t i) const {
    static_assert(is_same_v<typename scalar_type<X>::type, typename scalar_type<Scalar>::type>,
                  "access a buffer as its own scalar, or as a raw vector of that");
    return Holds(i, kWidth<X>) && (kWidth<X> == 1 || platform::can_access<X>(p_data_ + i));
  }

  // Left rolled: it is the rare path, and a kernel has a copy of it for each access.
  template <typename X, typename F>
  CK_HOST_DEVICE void ForEachScalar(long_index_t i, F f) const {
    if constexpr (kWidth<X> == 1) {
      if (Holds(i, 1)) f(p_data_ + i, 0);
    } else {
      CK_UNROLL(1)
      for (index_t lane = 0; lane < kWidth<X>; ++lane) {
        if (Holds(i + lane, 1)) f(p_data_ + i + lane, lane);
      }
    }
  }

  template <typename X, typename F>
  CK_HOST_DEVICE void Apply(long_index_t i, bool is_valid, const X& x, F f) const {
    if (!is_valid) return;
    alignas(X) Scalar scalars[kWidth<X>];
    platform::store(scalars, x);
    ForEachScalar<X>(i, [&](T* scalar, index_t lane) { f(scalar, scalars[lane]); });
  }
};

template <AddressSpaceEnum AddressSpace,
          AmdBufferCoherenceEnum Hint = AmdBufferCoherenceEnum::DefaultCoherence, typename T,
          typename ElementSpaceSize>
CK_HOST_DEVICE constexpr auto make_dynamic_buffer(T* p, ElementSpaceSize size) {
  return DynamicBuffer<AddressSpace, T, ElementSpaceSize, true, Hint>(p, size);
}

/// Invalid accesses read `invalid_value` in every lane.
template <AddressSpaceEnum AddressSpace,
          AmdBufferCoherenceEnum Hint = AmdBufferCoherenceEnum::DefaultCoherence, typename T,
          typename ElementSpaceSize>
CK_HOST_DEVICE constexpr auto make_dynamic_buffer(T* p, ElementSpaceSize size,
                                                  remove_cv_t<T> invalid_value) {
  return DynamicBuffer<AddressSpace, T, ElementSpaceSize, false, Hint>(p, size, invalid_value);
}

}  // namespace ck
