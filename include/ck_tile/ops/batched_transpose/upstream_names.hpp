// Makes BatchedTransposeProblem name upstream's form, from here on in this file.
//
// The fourth parameter is a number in pyck's form and a type in upstream's, and no C++ template
// takes both. A macro, unlike an alias, works whether or not pyck's form has been declared.
#pragma once

#include "ck_tile/ops/batched_transpose.hpp"

#define BatchedTransposeProblem BatchedTransposeTileProblem
