#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace copool::detail {

using spellings = std::vector<std::string_view>;

// Of ASCII letters only, as PostgreSQL compares the names of settings.
[[nodiscard]] std::string in_lower_case(std::string_view word);

// `valid` must not be empty.
[[nodiscard]] std::string_view nearest(std::string_view written, const spellings& valid);

}  // namespace copool::detail
