#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace copool::detail {

[[nodiscard]] inline bool is_uri(std::string_view conninfo) noexcept {
  return conninfo.starts_with("postgres://") || conninfo.starts_with("postgresql://");
}

[[nodiscard]] inline std::string_view without_outer_space(std::string_view text) noexcept {
  constexpr std::string_view space = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

// libpq skips white space around keywords, but not around a URI.
[[nodiscard]] inline std::string trimmed_conninfo(std::string_view conninfo) {
  const std::string_view inner = without_outer_space(conninfo);
  return std::string{is_uri(inner) ? inner : conninfo};
}

}  // namespace copool::detail
