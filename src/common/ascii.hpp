#pragma once

#include <algorithm>
#include <string>
#include <string_view>

// Case as PostgreSQL folds it in keywords and the names of settings: ASCII only, in any locale.

namespace copool::detail {

[[nodiscard]] constexpr char to_lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

[[nodiscard]] inline std::string in_lower_case(std::string_view word) {
  std::string plain{word};
  std::ranges::transform(plain, plain.begin(), to_lower);
  return plain;
}

}  // namespace copool::detail
