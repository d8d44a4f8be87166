// The side of a transfer that lies in a StaticBuffer.
#pragma once

#include "ck/tensor_description/tensor_descriptor.hpp"

namespace ck::detail {

/// A slice at a static origin of a static descriptor, addressed scalar by scalar. It can have any
/// layout, and nothing in it is invalid.
template <typename Desc, typename Origin, typename Buffer>
struct RegisterSlice {
  static_assert(remove_cvref_t<Desc>::IsKnownAtCompileTime(),
                "the descriptor of a StaticBuffer must be made of Numbers");
  static_assert(is_known_at_compile_time<Origin>::value,
                "an origin in a StaticBuffer must be a Sequence or a Tuple of Numbers");
  static_assert(Buffer::IsStaticBuffer(), "this side of the transfer must be a StaticBuffer");

  /// The offset, a Number, of the slice index `Index`, a Sequence.
  template <typename Index>
  CK_HOST_DEVICE static constexpr auto OffsetOf(Index) {
    return Number<remove_cvref_t<Desc>{}.CalculateOffset(to_sequence_t<Origin>{} + Index{})>{};
  }
};

}  // namespace ck::detail
