// Numbers for error messages and descriptions.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace pyck {

/// As Python writes a tuple.
inline std::string as_tuple(std::span<const std::int64_t> values) {
  std::string text = "(";
  for (const std::int64_t value : values) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(value);
  }
  return text + (values.size() == 1 ? ",)" : ")");
}

}  // namespace pyck
