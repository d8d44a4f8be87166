// Launching and timing kernels.
#pragma once

#include "ck_tile/host/kernel_launch.hpp"
#include "ck_tile/host/stream_config.hpp"
