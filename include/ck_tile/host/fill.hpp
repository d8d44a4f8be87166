// Fills a range with random numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>

#include "ck_tile/core/numeric/type_convert.hpp"

namespace ck_tile {

namespace detail {

template <typename T, bool IsWhole>
struct FillUniformly {
  template <typename Iterator>
  void operator()(Iterator first, Iterator last) const {
    std::mt19937 engine(seed_ ? *seed_ : std::random_device{}());
    std::uniform_real_distribution<float> uniform(a_, b_);
    std::generate(first, last, [&] {
      const float draw = uniform(engine);
      return ck_tile::type_convert<T>(IsWhole ? std::round(draw) : draw);
    });
  }

  template <typename Range>
  void operator()(Range&& range) const {
    (*this)(std::begin(range), std::end(range));
  }

  float a_ = -5;
  float b_ = 5;
  std::optional<uint32_t> seed_ = 11939;  ///< Without one, each call takes a random seed.
};

}  // namespace detail

/// Uniform floats from `a_` to `b_`, converted to T. Each call starts from the seed.
template <typename T>
using FillUniformDistribution = detail::FillUniformly<T, false>;

/// The same, with each draw first rounded to a whole number.
template <typename T>
using FillUniformDistributionIntegerValue = detail::FillUniformly<T, true>;

}  // namespace ck_tile
