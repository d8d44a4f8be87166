// Lists of integers, for error messages.
#pragma once

#include <string>

namespace ck::detail {

/// "(2, 3, 4)"
template <typename List>
std::string list_to_string(const List& values) {
  std::string text;
  for (const auto value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return "(" + text + ")";
}

}  // namespace ck::detail
