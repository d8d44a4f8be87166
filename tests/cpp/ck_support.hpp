// Short names and small helpers for the tests of namespace ck.
#pragma once

#include "check.hpp"
#include "ck/tensor_description/tensor_descriptor_helper.hpp"

using namespace ck;

inline constexpr auto kGlobal = AddressSpaceEnum::Global;
inline constexpr auto kVgpr = AddressSpaceEnum::Vgpr;
using InMemory = InMemoryDataOperationEnum;

// Macros, since device code cannot refer to the host's constants.
#define I0 (Number<0>{})
#define I1 (Number<1>{})
#define I2 (Number<2>{})

template <typename Expected, typename Actual>
CK_HOST_DEVICE constexpr bool is_a(const Actual&) {
  return is_same_v<Expected, Actual>;
}

/// Whether two Tuples or Sequences hold the same numbers.
template <typename X, typename Y>
CK_HOST_DEVICE constexpr bool equal(const X& x, const Y& y) {
  static_assert(X::Size() == Y::Size());
  bool same = true;
  static_for<0, X::Size(), 1>{}([&](auto k) { same &= 1.0 * x[k] == 1.0 * y[k]; });
  return same;
}

/// The n-th index of a box, last dimension fastest.
template <typename Lengths>
CK_HOST_DEVICE auto nth_index(const Lengths& lengths, index_t n) {
  MultiIndex<Lengths::Size()> index;
  static_for<Lengths::Size() - 1, -1, -1>{}([&](auto k) {
    index(k) = n % lengths[k];
    n /= lengths[k];
  });
  return index;
}

template <index_t... Lengths>
CK_HOST_DEVICE constexpr auto static_packed() {
  return make_naive_tensor_descriptor_packed(make_tuple(Number<Lengths>{}...));
}

/// A strided matrix that rejects all past its last row and column.
CK_HOST_DEVICE auto padded_matrix(index_t rows, index_t columns, index_t row_stride,
                                  index_t column_stride) {
  constexpr auto kEach = make_tuple(Sequence<0>{}, Sequence<1>{});
  return transform_tensor_descriptor(
      make_naive_tensor_descriptor(make_tuple(rows, columns),
                                   make_tuple(row_stride, column_stride)),
      make_tuple(make_right_pad_transform(rows, 0), make_right_pad_transform(columns, 0)), kEach,
      kEach);
}

namespace ck::tensor_operation::element_wise {
struct SumDiff {
  template <typename Y0, typename Y1, typename A, typename B>
  CK_HOST_DEVICE void operator()(Y0& sum, Y1& difference, const A& a, const B& b) const {
    sum = a + b;
    difference = a - b;
  }
};
}  // namespace ck::tensor_operation::element_wise

namespace op = ck::tensor_operation::element_wise;
