#pragma once

#include "config/section.hpp"

#include <chrono>
#include <string>

namespace copool::detail {

[[nodiscard]] std::chrono::milliseconds read_time(const file_entry& entry);
// In the largest unit that holds it exactly.
[[nodiscard]] std::string time_text(std::chrono::milliseconds time);

}  // namespace copool::detail
