// A list of integers that lives in a type: ck::Sequence, under ck_tile's names.
#pragma once

#include "ck/utility/sequence.hpp"
#include "ck_tile/core/numeric/integral_constant.hpp"

namespace ck_tile {

template <index_t... Is>
struct sequence;

namespace detail {
template <index_t... Is>
CK_HOST_DEVICE constexpr sequence<Is...> as_sequence(ck::Sequence<Is...>) {
  return {};
}
}  // namespace detail

template <index_t... Is>
struct sequence {
 private:
  using List = ck::Sequence<Is...>;

 public:
  CK_HOST_DEVICE static constexpr index_t size() { return sizeof...(Is); }

  CK_HOST_DEVICE static constexpr index_t at(index_t i) { return List::At(i); }
  template <index_t I>
  CK_HOST_DEVICE static constexpr auto at(number<I>) {
    return detail::from_ck(List::At(ck::Number<I>{}));
  }
  template <typename I>
  CK_HOST_DEVICE constexpr auto operator[](I i) const {
    return at(i);
  }

  CK_HOST_DEVICE static constexpr auto front() { return detail::from_ck(List::Front()); }
  CK_HOST_DEVICE static constexpr auto back() { return detail::from_ck(List::Back()); }
  CK_HOST_DEVICE static constexpr auto reverse() { return detail::as_sequence(List::Reverse()); }
  CK_HOST_DEVICE static constexpr auto pop_front() { return detail::as_sequence(List::PopFront()); }
  CK_HOST_DEVICE static constexpr auto pop_back() { return detail::as_sequence(List::PopBack()); }

  template <index_t... Xs>
  CK_HOST_DEVICE static constexpr sequence<Xs..., Is...> push_front(sequence<Xs...>) {
    return {};
  }
  template <index_t X>
  CK_HOST_DEVICE static constexpr sequence<X, Is...> push_front(number<X>) {
    return {};
  }
  template <index_t... Xs>
  CK_HOST_DEVICE static constexpr sequence<Is..., Xs...> push_back(sequence<Xs...>) {
    return {};
  }
  template <index_t X>
  CK_HOST_DEVICE static constexpr sequence<Is..., X> push_back(number<X>) {
    return {};
  }

  template <index_t... Positions>
  CK_HOST_DEVICE static constexpr auto extract(sequence<Positions...>) {
    return detail::as_sequence(List::Extract(ck::Sequence<Positions...>{}));
  }
};

template <index_t... Xs, index_t... Ys>
CK_HOST_DEVICE constexpr bool operator==(sequence<Xs...>, sequence<Ys...>) {
  return ck::is_same_v<sequence<Xs...>, sequence<Ys...>>;
}

template <index_t... Xs, index_t... Ys>
CK_HOST_DEVICE constexpr bool operator!=(sequence<Xs...> x, sequence<Ys...> y) {
  return !(x == y);
}

}  // namespace ck_tile
