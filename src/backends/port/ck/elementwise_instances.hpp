// The instances of the element-wise kernels, and the argument that Python packs for them.
#pragma once

#include <array>
#include <tuple>

#include "backends/port/ck/functors.hpp"
#include "ck/utility/tuple.hpp"

namespace pyck::port {

using ck::make_tuple;
using ck::Number;
using ck::Sequence;

enum class Scalar { Float32, Float16, BFloat16 };

template <Scalar S>
using scalar_t =
    std::tuple_element_t<static_cast<int>(S), std::tuple<float, ck::half_t, ck::bhalf_t>>;

/// The CPU ignores the width. One above 1 needs a last dimension of stride 1, whose length it
/// divides, in every tensor.
struct ElementwiseInstance {
  Scalar in;
  Scalar out;
  index_t inputs = 1;
  index_t width = 1;
};

// The first row that supports a problem runs it.
inline constexpr std::array elementwise_instances{
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .width = 4},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 2, .width = 4},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 2},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 3},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float32, .inputs = 5},
    ElementwiseInstance{.in = Scalar::Float16, .out = Scalar::Float16, .width = 8},
    ElementwiseInstance{.in = Scalar::Float16, .out = Scalar::Float16},
    ElementwiseInstance{.in = Scalar::Float16, .out = Scalar::Float16, .inputs = 2},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::Float16},
    ElementwiseInstance{.in = Scalar::Float32, .out = Scalar::BFloat16},
};

enum class Kernel : std::int32_t { Plain, Dual, Batched };

inline constexpr index_t kMostTensors = 6;

/// Tensor 0 is the output. Strides count elements, and none is negative.
struct ElementwiseProblem {
  index_t batches;
  index_t lengths[3];
  struct {
    index_t batch;
    index_t box[3];
  } strides[kMostTensors];
};

struct ElementwiseArgument {
  void* data_a[kMostTensors];
  void* data_b[kMostTensors];
  ElementwiseProblem a, b;
  Kernel kernel;
  AnyFunctor functor;
  std::int32_t padding;
};

static_assert(sizeof(ElementwiseArgument) == 552, "pyck/ck/_kernels.py packs this struct");

}  // namespace pyck::port
