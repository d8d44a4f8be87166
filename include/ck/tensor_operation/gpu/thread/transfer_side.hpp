// The members that CK gives a transfer for each side that lies in memory.
#pragma once

#include "ck/tensor_operation/gpu/thread/slice_window.hpp"

namespace ck::detail {

#define CK_TRANSFER_SIDE(Side, window)                                                             \
  template <typename Desc, typename Accesses, bool ResetAfterRun>                                  \
  class Side##InMemory {                                                                           \
    using Window = SliceWindow<Desc, Accesses, ResetAfterRun>;                                     \
                                                                                                   \
   public:                                                                                         \
    template <typename Origin = typename Window::Index>                                            \
    CK_HOST_DEVICE constexpr void Set##Side##SliceOrigin(const Desc& desc, const Origin& origin) { \
      window = Window(desc, origin);                                                               \
    }                                                                                              \
    template <typename Step = typename Window::Index, typename Hint = Sequence<>>                  \
    CK_HOST_DEVICE constexpr void Move##Side##SliceWindow(const Desc& desc, const Step& step,      \
                                                          const Hint& = {}) {                      \
      window.Move(desc, step);                                                                     \
    }                                                                                              \
    CK_HOST_DEVICE static constexpr auto Get##Side##CoordinateResetStep() {                        \
      return Window::GetResetStep();                                                               \
    }                                                                                              \
    CK_HOST_DEVICE constexpr const auto& Get##Side##Coordinate() const {                           \
      return window.GetCoordinate();                                                               \
    }                                                                                              \
                                                                                                   \
   protected:                                                                                      \
    template <typename Origin>                                                                     \
    CK_HOST_DEVICE constexpr Side##InMemory(const Desc& desc, const Origin& origin)                \
        : window(desc, origin) {}                                                                  \
                                                                                                   \
    using Side##Accesses = Accesses;                                                               \
    Window window;                                                                                 \
  };
CK_TRANSFER_SIDE(Src, src_)
CK_TRANSFER_SIDE(Dst, dst_)
#undef CK_TRANSFER_SIDE

}  // namespace ck::detail
