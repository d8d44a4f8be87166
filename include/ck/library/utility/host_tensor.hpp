// Tensors on the host, for inputs and reference results.
#pragma once

#include "ck/host_utility/tensor.hpp"
#include "ck/library/utility/algorithm.hpp"

using ck::host_side::HostTensorDescriptor;
using ck::host_side::LogRange;
using ck::host_side::LogRangeAsType;
using ck::host_side::Tensor;
