#include "cli/output.hpp"

#include <cwchar>
#include <cwctype>
#include <iomanip>
#include <iostream>

namespace copool::cli {
namespace {

bool reorders_text(wchar_t character) {
  return (character >= 0x202A && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

}  // namespace

std::string in_quotes(std::string_view name) { return concat(std::quoted(name)); }

std::string counted(std::size_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string duration_text(double seconds) {
  const auto in = [](double number, const char* unit) {
    return concat(std::fixed, std::setprecision(number < 10 ? 1 : 0), number, ' ', unit);
  };
  if (seconds < 1) return in(seconds * 1000, "ms");
  if (seconds < 120) return in(seconds, "s");
  if (seconds < 7200) return in(seconds / 60, "min");
  return in(seconds / 3600, "h");
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    std::mbstate_t state{};
    wchar_t character = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it has a state of its own.
    std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
    if (length <= text.size() && std::iswprint(static_cast<std::wint_t>(character)) != 0 &&
        !reorders_text(character)) {
      shown += text.substr(0, length);
    } else {
      length = 1;
      shown += concat("\\x", std::hex, std::setfill('0'), std::setw(2), text.front() & 0xFF);
    }
    text.remove_prefix(length);
  }
  return shown;
}

void print_line(std::string_view line) { std::cout << printable(line) << '\n'; }

void print_json(const json& value) {
  std::cout << value.dump(2, ' ', true, json::error_handler_t::replace) << '\n';
}

}  // namespace copool::cli
