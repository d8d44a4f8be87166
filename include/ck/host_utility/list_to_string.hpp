// Lists of integers, for error messages.
#pragma once

#include <string>

namespace ck::detail {

/// "(2, 3, 4)"
template <typename List>
std::string list_to_string(const List& values, const char* brackets = "()") {
  std::string text;
  for (const auto value : values) text += (text.empty() ? "" : ", ") + std::to_string(value);
  return brackets[0] + text + brackets[1];
}

}  // namespace ck::detail
