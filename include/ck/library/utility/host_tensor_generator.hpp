// Values for Tensor::GenerateTensorValue. Each generator takes any indices, and ignores them.
#pragma once

#include "ck/host_utility/standard_headers.hpp"
#include "ck/utility/type_convert.hpp"

template <typename T>
struct GeneratorTensor_0 {
  template <typename... Indices>
  T operator()(Indices...) const {
    return T{};
  }
};

template <typename T>
struct GeneratorTensor_1 {
  template <typename... Indices>
  T operator()(Indices...) const {
    return value;
  }

  T value = 1;
};

/// A whole number from `min_value` to `max_value - 1`, drawn with std::rand.
template <typename T>
struct GeneratorTensor_2 {
  template <typename... Indices>
  T operator()(Indices...) const {
    if (max_value <= min_value) {
      throw std::invalid_argument("there is no whole number from " + std::to_string(min_value) +
                                  " up to, but not including, " + std::to_string(max_value));
    }
    return ck::type_convert<T>(min_value + std::rand() % (ck::long_index_t{max_value} - min_value));
  }

  int min_value = 0, max_value = 1;
};

/// A uniform real from `min_value` to `max_value`, both included, drawn with std::rand.
template <typename T>
struct GeneratorTensor_3 {
  template <typename... Indices>
  T operator()(Indices...) const {
    const double share = static_cast<double>(std::rand()) / RAND_MAX;
    return ck::type_convert<T>(static_cast<float>(min_value * (1 - share) + max_value * share));
  }

  float min_value = 0, max_value = 1;
};
