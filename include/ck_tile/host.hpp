// Launching and timing kernels; tensors on the host, and the means to fill and check them.
#pragma once

#include "ck/host_utility/hip_check_error.hpp"
#include "ck_tile/core.hpp"
#include "ck_tile/host/arg_parser.hpp"
#include "ck_tile/host/check_err.hpp"
#include "ck_tile/host/device_memory.hpp"
#include "ck_tile/host/fill.hpp"
#include "ck_tile/host/host_tensor.hpp"
#include "ck_tile/host/kernel_launch.hpp"
#include "ck_tile/host/reference/reference_batched_transpose.hpp"
#include "ck_tile/host/reference/reference_permute.hpp"
#include "ck_tile/host/stream_config.hpp"
