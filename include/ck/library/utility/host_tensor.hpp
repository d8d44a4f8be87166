// Tensors on the host, for inputs and reference results.
#pragma once

#include "ck/host_utility/tensor.hpp"
#include "ck/library/utility/algorithm.hpp"

using ck::host::HostTensorDescriptor;
using ck::host::LogRange;
using ck::host::LogRangeAsType;
using ck::host::Tensor;
