// One thread moves its box of a tensor between memory and registers, at offsets that a BoxForm
// gives.
#pragma once

#include "ck/engine/gpu/box_program_argument.hpp"
#include "ck/platform/memory.hpp"
#include "ck/utility/math.hpp"
#include "ck/utility/vector_type.hpp"

// Only a GPU needs these loops unrolled, to keep the box in registers.
#if defined(CK_CUDA_DEVICE)
#define CK_UNROLL_BOX _Pragma("unroll")
#else
#define CK_UNROLL_BOX
#endif

namespace ck {

/// A program's access to a tensor. The steps hold for whole boxes; Zero holds always.
template <typename T, index_t Tensor, index_t Form, BoxStep PStep, BoxStep QStep>
struct BoxAccess {
  using type = T;
  static constexpr index_t kTensor = Tensor;
  static constexpr index_t kForm = Form;
  static constexpr BoxStep kPStep = PStep;
  static constexpr BoxStep kQStep = QStep;
};

/// A whole box, in vectors. Requires: each vector is aligned and inside the tensor.
template <typename Access, index_t P, index_t Q>
class ThreadwiseBoxTransfer_Vectors {
 public:
  using T = typename Access::type;

  CK_HOST_DEVICE T& operator()(index_t p, index_t q) {
    const index_t position = Cut().Position(p, q);
    return vectors_[position / kWidth][position % kWidth];
  }

  CK_HOST_DEVICE void Read(const char* corner, const BoxForm& form) {
    CK_UNROLL_BOX
    for (index_t v = 0; v < kCount; ++v)
      vectors_[v] = platform::load<Vector>(corner + OffsetOf(v, form));
  }

  CK_HOST_DEVICE void Write(char* corner, const BoxForm& form) const {
    CK_UNROLL_BOX
    for (index_t v = 0; v < kCount; ++v) platform::store(corner + OffsetOf(v, form), vectors_[v]);
  }

 private:
  CK_HOST_DEVICE static constexpr BoxVectors Cut() {
    return {P, Q, Access::kPStep, Access::kQStep, sizeof(T)};
  }

  static constexpr index_t kWidth = Cut().width;
  static constexpr index_t kCount = Cut().p_count * Cut().q_count / kWidth;
  using Vector = RawVector<T, kWidth>;

  CK_HOST_DEVICE static long_index_t OffsetOf(index_t vector, const BoxForm& form) {
    constexpr BoxVectors cut = Cut();
    const index_t item = vector * kWidth;
    if constexpr (cut.run == 1) {
      const index_t p = cut.p_inner ? item % cut.p_count : item / cut.q_count;
      const index_t q = cut.p_inner ? item / cut.p_count : item % cut.q_count;
      return p * form.p_step + q * form.q_step;
    } else {
      return item % cut.run * index_t{sizeof(T)} +
             item / cut.run * (cut.p_inner ? form.q_step : form.p_step);
    }
  }

  Vector vectors_[kCount];
};

/// One row of a box, item by item: for edges, borders and misaligned tensors.
template <typename Access, index_t P>
class ThreadwiseBoxTransfer_Items {
 public:
  using T = typename Access::type;

  CK_HOST_DEVICE T& operator()(index_t p, index_t) { return items_[p % kCount]; }

  /// Of the first `count` items, reads those inside the tensor. The others are zero.
  CK_HOST_DEVICE void Read(const char* tensor, long_index_t offset, const BoxForm& form,
                           index_t count) {
    CK_UNROLL_BOX
    for (index_t p = 0; p < kCount; ++p, offset += form.p_step) {
      platform::bits_t<sizeof(T)> bits{};
      if (p < count && math::is_within(offset, form.limit)) {
        bits = platform::load<decltype(bits)>(tensor + offset);
      }
      items_[p] = bit_cast<T>(bits);
    }
  }

  CK_HOST_DEVICE void Write(char* first, const BoxForm& form, index_t count) const {
    CK_UNROLL_BOX
    for (index_t p = 0; p < kCount; ++p) {
      if (p < count)
        platform::store(first + p * form.p_step, bit_cast<platform::bits_t<sizeof(T)>>(items_[p]));
    }
  }

 private:
  static constexpr index_t kCount = Access::kPStep == BoxStep::Zero ? 1 : P;

  T items_[kCount];
};

}  // namespace ck
