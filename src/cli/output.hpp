#pragma once

#include "common/text.hpp"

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

using wording::counted;
using wording::in_quotes;
using wording::readable;

[[nodiscard]] inline std::string duration_text(double seconds) {
  return wording::in_words(std::chrono::duration<double>{seconds});
}

// Everything on standard output goes through these two.
void print_line(std::string_view line = {});
void print_json(const json& value);

}  // namespace copool::cli
