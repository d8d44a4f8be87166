// Values that belong to one thread, addressed by constants so that they can stay in registers.
#pragma once

#include "ck/utility/number.hpp"

namespace ck {

template <AddressSpaceEnum AddressSpace, typename T, index_t N,
          bool InvalidElementUseNumericalZeroValue>
struct StaticBuffer {
  using type = T;

  CK_HOST_DEVICE static constexpr index_t Size() { return N; }
  CK_HOST_DEVICE static constexpr AddressSpaceEnum GetAddressSpace() { return AddressSpace; }
  CK_HOST_DEVICE static constexpr bool IsStaticBuffer() { return true; }
  CK_HOST_DEVICE static constexpr bool IsDynamicBuffer() { return false; }

  template <index_t I>
  CK_HOST_DEVICE constexpr T& At(Number<I>) {
    static_assert(0 <= I && I < N, "this offset is outside the StaticBuffer");
    return values_[I];
  }
  template <index_t I>
  CK_HOST_DEVICE constexpr const T& At(Number<I> i) const {
    return const_cast<StaticBuffer*>(this)->At(i);
  }
  template <index_t I>
  CK_HOST_DEVICE constexpr const T& operator[](Number<I> i) const {
    return At(i);
  }
  template <index_t I>
  CK_HOST_DEVICE constexpr T& operator()(Number<I> i) {
    return At(i);
  }

  CK_HOST_DEVICE constexpr void Set(T x) {
    for (T& value : values_) value = x;
  }
  CK_HOST_DEVICE constexpr void Clear() { Set(T{}); }

 private:
  T values_[N > 0 ? N : 1]{};
};

template <AddressSpaceEnum AddressSpace, typename T, typename Integer, Integer N>
CK_HOST_DEVICE constexpr auto make_static_buffer(integral_constant<Integer, N>) {
  return StaticBuffer<AddressSpace, T, N, true>{};
}

}  // namespace ck
