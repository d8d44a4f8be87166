// The weights of a target's cost model. `benchmarks/fit_weights.py` fits them.
#pragma once

#include <array>

namespace pyck {

/// Only the fit changes a value, between plans, on one thread.
struct Weight {
  const char* name;
  double* value;
};

}  // namespace pyck

#define PYCK_WEIGHT_VALUE(name, value) inline double name = value;
#define PYCK_WEIGHT_ROW(name, value) Weight{#name, &name},

/// For a table of rows X(name, value): defines `weight::name` for each, and lists them all.
#define PYCK_DEFINE_WEIGHTS(TABLE)                         \
  namespace weight {                                       \
  TABLE(PYCK_WEIGHT_VALUE)                                 \
  inline constexpr std::array all{TABLE(PYCK_WEIGHT_ROW)}; \
  }
