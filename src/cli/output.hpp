#pragma once

#include <nlohmann/json.hpp>

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>

namespace copool::cli {

using json = nlohmann::ordered_json;

template <class... Parts>
[[nodiscard]] std::string concat(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

[[nodiscard]] std::string in_quotes(std::string_view name);
// As in "1 disk" and "2 disks".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
[[nodiscard]] std::string duration_text(double seconds);
// With \xNN for each byte that a terminal would act on or can't show.
[[nodiscard]] std::string printable(std::string_view text);

// Everything on standard output goes through these two.
void print_line(std::string_view line = {});
void print_json(const json& value);

}  // namespace copool::cli
