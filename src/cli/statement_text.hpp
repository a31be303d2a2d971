#pragma once

#include <string>
#include <string_view>

namespace copool::cli {

// The start of a statement on one line, up to where a value or a comment could begin. Cutting
// there is safe for any quoting style, and for text that the server has truncated.
[[nodiscard]] std::string without_values(std::string_view statement);

}  // namespace copool::cli
