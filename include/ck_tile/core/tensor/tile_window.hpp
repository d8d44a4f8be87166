// A tile-sized part of a view, with or without a distribution of its elements among threads.
#pragma once

#include "ck_tile/core/tensor/tensor_view.hpp"
#include "ck_tile/core/tensor/tile_distribution.hpp"

namespace ck_tile {

namespace detail {

template <typename Lengths>
inline constexpr bool are_numbers = false;
template <index_t... Lengths>
inline constexpr bool are_numbers<tuple<number<Lengths>...>> = true;

template <typename View, typename Lengths>
class Window {
 public:
  using BottomTensorView = remove_cvref_t<View>;
  using WindowLengths = remove_cvref_t<Lengths>;
  using DataType = typename BottomTensorView::DataType;
  using BottomTensorIndex = multi_index<BottomTensorView::get_num_of_dimension()>;

  static_assert(are_numbers<WindowLengths>, "the lengths of a window must be a tuple of numbers");
  static_assert(WindowLengths::size() == BottomTensorIndex::size(),
                "give a window one length for each dimension of its view");

  constexpr Window() = default;
  CK_HOST_DEVICE constexpr Window(const BottomTensorView& view, const BottomTensorIndex& origin)
      : view_(view), origin_(origin) {}

  CK_HOST_DEVICE static constexpr WindowLengths get_window_lengths() { return {}; }
  CK_HOST_DEVICE constexpr BottomTensorView get_bottom_tensor_view() const { return view_; }
  CK_HOST_DEVICE constexpr BottomTensorIndex get_window_origin() const { return origin_; }
  CK_HOST_DEVICE constexpr void set_window_origin(const BottomTensorIndex& origin) {
    origin_ = origin;
  }

 private:
  BottomTensorView view_;
  BottomTensorIndex origin_;
};

template <typename View>
using index_in_t = multi_index<remove_cvref_t<View>::get_num_of_dimension()>;

}  // namespace detail

template <typename View, typename Lengths>
struct tile_window_with_static_lengths : detail::Window<View, Lengths> {
  constexpr tile_window_with_static_lengths() = default;
  CK_HOST_DEVICE constexpr explicit tile_window_with_static_lengths(
      const detail::Window<View, Lengths>& window)
      : detail::Window<View, Lengths>(window) {}
};

/// `NumCoord` has no effect here.
template <typename View, typename Lengths, typename Distribution, index_t NumCoord>
struct tile_window_with_static_distribution : detail::Window<View, Lengths> {
  using TileDstr = remove_cvref_t<Distribution>;

  static_assert(TileDstr::NDimX == remove_cvref_t<View>::get_num_of_dimension(),
                "a window's distribution must have as many X dimensions as its view");

  constexpr tile_window_with_static_distribution() = default;
  CK_HOST_DEVICE constexpr explicit tile_window_with_static_distribution(
      const detail::Window<View, Lengths>& window)
      : detail::Window<View, Lengths>(window) {}

  CK_HOST_DEVICE static constexpr TileDstr get_tile_distribution() { return {}; }
};

template <typename View, typename... Lengths>
CK_HOST_DEVICE constexpr auto make_tile_window(const View& view, const tuple<Lengths...>&,
                                               const detail::index_in_t<View>& origin) {
  return tile_window_with_static_lengths<View, tuple<Lengths...>>({view, origin});
}

template <typename View, typename... Lengths, typename Encoding, index_t NumCoord = 1>
CK_HOST_DEVICE constexpr auto make_tile_window(const View& view, const tuple<Lengths...>&,
                                               const detail::index_in_t<View>& origin,
                                               const tile_distribution<Encoding>&,
                                               number<NumCoord> = {}) {
  return tile_window_with_static_distribution<View, tuple<Lengths...>, tile_distribution<Encoding>,
                                              NumCoord>({view, origin});
}

template <typename View, typename Lengths>
CK_HOST_DEVICE constexpr auto make_tile_window(
    const tile_window_with_static_lengths<View, Lengths>& window,
    const detail::index_in_t<View>& origin) {
  return make_tile_window(window.get_bottom_tensor_view(), Lengths{}, origin);
}

template <typename View, typename Lengths, typename Encoding>
CK_HOST_DEVICE constexpr auto make_tile_window(
    const tile_window_with_static_lengths<View, Lengths>& window,
    const detail::index_in_t<View>& origin, const tile_distribution<Encoding>& distribution) {
  return make_tile_window(window.get_bottom_tensor_view(), Lengths{}, origin, distribution);
}

template <typename View, typename Lengths, typename Encoding>
CK_HOST_DEVICE constexpr auto make_tile_window(
    const tile_window_with_static_lengths<View, Lengths>& window,
    const tile_distribution<Encoding>& distribution) {
  return make_tile_window(window, window.get_window_origin(), distribution);
}

template <typename View, typename Lengths>
CK_HOST_DEVICE constexpr void move_tile_window(detail::Window<View, Lengths>& window,
                                               const detail::index_in_t<View>& step) {
  window.set_window_origin(window.get_window_origin() + step);
}

}  // namespace ck_tile
