// AnyFunctor for a CPU: each step is chosen once for a run of elements, and is a vectorised loop.
#pragma once

#include <algorithm>
#include <cstring>

#include "backends/port/ck/functors.hpp"
#include "ck/platform/simd_half.hpp"

namespace pyck::port {

/// `y` may be one of the inputs.
template <typename Functor, typename Y, typename... Xs>
[[gnu::flatten, gnu::noinline]] void loop(const Functor functor, int count, Y* y, const Xs*... xs) {
  CK_INDEPENDENT_ITERATIONS
  for (int i = 0; i < count; ++i) functor(y[i], xs[i]...);
}

template <typename Y, typename X>
void convert(int count, Y* y, const X* x) {
  int done = 0;
  if constexpr (std::is_same_v<Y, X>) {
    if (y != x) std::memcpy(y, x, count * sizeof(Y));
    return;
  } else if constexpr (ck::platform::kSimdHalfLanes > 0 &&
                       ck::detail::is_one_of<ck::half_t, Y, X>) {
    for (; done <= count - ck::platform::kSimdHalfLanes; done += ck::platform::kSimdHalfLanes) {
      ck::platform::convert_halves(y + done, x + done);
    }
  }
  if (done < count) loop(functors::PassThrough{}, count - done, y + done, x + done);
}

/// Widens, applies and narrows a vector at a time, so that the floats stay in registers.
/// Requires: `count` is whole vectors.
template <typename Functor>
[[gnu::flatten, gnu::noinline]] void loop_on_halves(const Functor functor, int count, ck::half_t* y,
                                                    const ck::half_t* x) {
  constexpr int kLanes = std::max(1, ck::platform::kSimdHalfLanes);
  for (std::ptrdiff_t i = 0; i < count; i += kLanes) {
    float wide[kLanes];
    ck::platform::convert_halves(wide, x + i);
    CK_INDEPENDENT_ITERATIONS
    for (int k = 0; k < kLanes; ++k) functor(wide[k], wide[k]);
    ck::platform::convert_halves(y + i, wide);
  }
}

/// Sin and Cos branch at a huge angle. Without one, they can be vectorised.
template <int QuarterTurns>
bool loop_if_no_angle_is_huge(int count, float* y, const float* x) {
  namespace elementary = ck::detail::elementary;
  int huge = 0;
  for (int i = 0; i < count; ++i) huge += elementary::is_huge_angle(x[i]) ? 1 : 0;
  if (huge > 0) return false;
  loop([](float& sine, float angle) { sine = elementary::turned_sine<QuarterTurns>(angle); }, count,
       y, x);
  return true;
}

template <typename... Floats>
[[gnu::noinline]] void evaluate_run(const Step& step, int count, float* y, const Floats*... xs) {
  if constexpr (sizeof...(xs) == 1) {
    if (step.code == Code::Sin && loop_if_no_angle_is_huge<0>(count, y, xs...)) return;
    if (step.code == Code::Cos && loop_if_no_angle_is_huge<1>(count, y, xs...)) return;
  }
  with_functor<sizeof...(xs)>(step, [&](const auto& functor) { loop(functor, count, y, xs...); });
}

/// Gives the results of AnyFunctor: it computes in float, and rounds to Y after each step.
struct AnyFunctorOnRuns : AnyFunctor {
  template <typename Y, typename... Xs>
  void ApplyToRun(int count, Y* y, const Xs*... xs) const {
    int done = 0;
    if constexpr (sizeof...(Xs) == 1) {
      if (unary[0].steps[0].code == Code::Nothing) return convert(count, y, xs...);
      if (unary[0].steps[1].code == Code::Nothing)
        done = apply_in_one_loop(unary[0].steps[0], count, y, xs...);
    }
    for (; done < count; done += kStretch) {
      Stretch<Y>{*this, std::min(kStretch, count - done)}.apply(y + done, xs + done...);
    }
  }

 private:
  static constexpr int kStretch = 512;

  /// A lone step needs no room between steps. Gives how many of the elements it has done.
  template <typename Y, typename X>
  static int apply_in_one_loop(const Step& step, int count, Y* y, const X* x) {
    if constexpr (std::is_same_v<Y, float>) {
      evaluate_run(step, count, y, x);
      return count;
    } else if constexpr (std::is_same_v<Y, X> && ck::platform::kSimdHalfLanes > 0) {
      if (step.code == Code::Sin || step.code == Code::Cos) return 0;
      const int whole = count & -ck::platform::kSimdHalfLanes;
      with_functor<1>(step, [&](const auto& functor) { loop_on_halves(functor, whole, y, x); });
      return whole;
    } else {
      return 0;
    }
  }

  template <typename Y>
  struct Stretch {
    template <typename... Xs>
    void apply(Y* y, const Xs*... xs) const {
      alignas(64) float rooms[sizeof...(Xs)][kStretch];
      int k = 0;
      const float* inputs[] = {widened(xs, rooms[k++])...};
      float* result = rooms[0];
      if constexpr (std::is_same_v<Y, float>) result = y;
      const auto operand = [&](int i) {
        return rounded_chain(functor.unary[i], inputs[i], rooms[i]);
      };

      if constexpr (sizeof...(Xs) == 1) {
        run_chain(functor.unary[0], inputs[0], result);
      } else if constexpr (sizeof...(Xs) == 2) {
        evaluate_run(functor.first, count, result, operand(0), operand(1));
      } else if constexpr (sizeof...(Xs) == 5) {
        evaluate_run(functor.first, count, result, inputs[0], inputs[1], inputs[2], inputs[3],
                     inputs[4]);
      } else if (functor.second.code == Code::Nothing) {
        evaluate_run(functor.first, count, result, inputs[0], inputs[1], inputs[2]);
      } else {
        evaluate_run(functor.first, count, rooms[0], operand(0), operand(1));
        evaluate_run(functor.second, count, result, rounded(rooms[0]), operand(2));
      }
      convert(count, y, result);
    }

    const float* widened(const float* x, float*) const { return x; }
    const float* widened(const ck::half_t* x, float* room) const {
      convert(count, room, x);
      return room;
    }

    const float* rounded(float* values) const {
      if constexpr (!std::is_same_v<Y, float>) {
        Y narrow[kStretch];
        convert(count, narrow, values);
        convert(count, values, narrow);
      }
      return values;
    }

    /// The last step is not rounded. Requires: there is a step.
    void run_chain(const AnyUnary& chain, const float* x, float* y) const {
      evaluate_run(chain.steps[0], count, y, x);
      for (int k = 1; k < kLongestChain && chain.steps[k].code != Code::Nothing; ++k) {
        evaluate_run(chain.steps[k], count, y, rounded(y));
      }
    }

    const float* rounded_chain(const AnyUnary& chain, const float* x, float* room) const {
      if (chain.steps[0].code == Code::Nothing) return x;
      run_chain(chain, x, room);
      return rounded(room);
    }

    const AnyFunctor& functor;
    int count;
  };
};

}  // namespace pyck::port
