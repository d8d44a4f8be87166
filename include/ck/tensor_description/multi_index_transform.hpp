// All the transform classes.
#pragma once

#include "ck/tensor_description/linear_transforms.hpp"
#include "ck/tensor_description/nonlinear_transforms.hpp"
#include "ck/utility/common_header.hpp"
