// sums[o, indices[o, i, c], c] += values[o, i, c], which is the gradient of a gather.
//
// Each task owns a part of the sums and reads all the indices that could name it. So it needs no
// atomics, and each sum is added in the order of i however the work is shared out.
#pragma once

#include "ck/platform/arithmetic.hpp"
#include "ck/platform/memory.hpp"
#include "ck/utility/math.hpp"

namespace ck {

struct ScatterAdd {
  struct Array {
    CK_HOST_DEVICE char* At(long_index_t o, long_index_t i, long_index_t c) const {
      return first + o * strides[0] + i * strides[1] + c * strides[2];
    }

    char* first;
    long_index_t strides[3];  ///< in bytes
  };

  CK_HOST_DEVICE long_index_t CountTasks() const {
    return outer * math::integer_divide_ceil(length, rows_of_task) *
           math::integer_divide_ceil(columns, columns_of_task);
  }

  /// An index outside the sums is skipped. Requires: a task's columns have the same indices, which
  /// have 64 bits; and its items are neighbours in the values and in the sums.
  template <typename T>
  CK_HOST_DEVICE void Run(long_index_t task) const {
    constexpr index_t kBatch = 8;  // of indices, so that a GPU waits for them together
    const long_index_t across = math::integer_divide_ceil(columns, columns_of_task);
    const long_index_t down = math::integer_divide_ceil(length, rows_of_task);
    const long_index_t c = task % across * columns_of_task, o = task / across / down;
    const long_index_t begin = task / across % down * rows_of_task;
    const long_index_t rows = math::min(rows_of_task, length - begin);
    const long_index_t bytes =
        sizeof(T) * (platform::kIsGpu ? 1 : math::min(columns_of_task, columns - c));
    for (long_index_t row = begin; row < begin + rows; ++row) {
      char* const sum = sums.At(o, row, c);
      for (long_index_t k = 0; k < bytes; k += sizeof(T)) platform::store(sum + k, T{0});
    }
    for (long_index_t i = 0; i < count; i += kBatch) {
      long_index_t batch[kBatch];
      for (index_t b = 0; b < kBatch; ++b)
        batch[b] = i + b < count ? platform::load<long_index_t>(indices.At(o, i + b, c)) : -1;
      for (index_t b = 0; b < kBatch; ++b) {
        if (batch[b] < begin || batch[b] >= begin + rows) continue;
        char* const sum = sums.At(o, batch[b], c);
        const char* const value = values.At(o, i + b, c);
        for (long_index_t k = 0; k < bytes; k += sizeof(T))
          platform::store(sum + k, platform::load<T>(sum + k) + platform::load<T>(value + k));
      }
    }
  }

  Array values, indices, sums;
  long_index_t outer, count, length, columns;
  long_index_t rows_of_task, columns_of_task;  ///< A task on a GPU has one column.
};

}  // namespace ck
