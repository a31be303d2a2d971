#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace copool::detail {

using spellings = std::vector<std::string_view>;

// `valid` must not be empty.
[[nodiscard]] std::string_view nearest(std::string_view written, const spellings& valid);

}  // namespace copool::detail
