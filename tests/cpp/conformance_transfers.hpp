// What the programs generated from upstream's transfer vectors call.
#pragma once

#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v4r2.hpp"
#include "ck/tensor_operation/gpu/block/thread_group_tensor_slice_transfer_v7r2.hpp"
#include "ck/tensor_operation/gpu/device/impl/device_elementwise_dynamic_vector_dims_impl.hpp"
#include "ck/tensor_operation/gpu/thread/threadwise_tensor_slice_transfer.hpp"
#include "ck_support.hpp"

#define kNaN NumericLimits<double>::QuietNaN()

template <typename T>
std::vector<T> values_of(std::initializer_list<double> numbers) {
  std::vector<T> values;
  for (double number : numbers) values.push_back(type_convert<T>(number));
  return values;
}

template <typename T, index_t N>
CK_HOST_DEVICE auto registers_of(const double (&numbers)[N]) {
  StaticBuffer<kVgpr, T, N, true> buffer;
  static_for<0, N, 1>{}([&](auto i) { buffer(i) = type_convert<T>(numbers[i]); });
  return buffer;
}

CK_HOST_DEVICE bool same_number(double x, double y) { return x == y || (x != x && y != y); }

template <typename Buffer, index_t N>
CK_HOST_DEVICE bool holds(const Buffer& buffer, const double (&expected)[N]) {
  bool same = true;
  if constexpr (Buffer::IsStaticBuffer()) {
    static_for<0, N, 1>{}([&](auto i) { same &= same_number(buffer[i], expected[i]); });
  } else {
    for (index_t i = 0; i < N; ++i) same &= same_number(buffer[i], expected[i]);
  }
  return same;
}

CK_HOST_DEVICE bool is_close(double actual, double expected) {
  return platform::fabs(actual - expected) <= 1e-6 + 1e-5 * platform::fabs(expected);
}

/// Runs `Op`, and has the first thread note how many blocks were launched.
template <typename Op>
struct NoteGridSize {
  template <typename... Values>
  CK_HOST_DEVICE void operator()(Values&&... values) const {
    if (get_thread_global_1d_id() == 0) *grid_size = get_grid_size();
    op(values...);
  }

  Op op;
  index_t* grid_size;
};
