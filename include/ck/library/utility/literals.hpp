// Literals of type size_t: 1_uz, or 1_zu.
#pragma once

#include <cstddef>

namespace ck::literals {

constexpr std::size_t operator""_uz(unsigned long long value) { return value; }
constexpr std::size_t operator""_zu(unsigned long long value) { return value; }

}  // namespace ck::literals
