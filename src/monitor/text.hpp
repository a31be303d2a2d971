#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace copool::monitoring {

// Valid UTF-8 with nothing that steers a terminal or reorders a line: such bytes become \xNN.
// Different texts stay different, as the labels of Prometheus series must.
[[nodiscard]] std::string readable(std::string_view text);

// Such as "250 µs", "1.5 s" or "5 min".
[[nodiscard]] std::string in_words(std::chrono::duration<double, std::nano> time);
// Such as "1 lease" or "2 leases".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
[[nodiscard]] std::string in_quotes(std::string_view text);

}  // namespace copool::monitoring
