#pragma once

#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cwchar>
#include <locale>
#include <string>
#include <string_view>
#include <utility>

// Text for people to read.

namespace copool::wording {

[[nodiscard]] inline bool is_harmless(char32_t code) {
  constexpr std::array<std::pair<char32_t, char32_t>, 5> harmful{{
      {0x00, 0x1F},      // Controls.
      {0x7F, 0x9F},      // More controls.
      {0x2028, 0x202E},  // Line breaks, and changes of direction.
      {0x2066, 0x2069},  // More changes of direction.
      {0xD800, 0xDFFF},  // Surrogates, which GCC 12's decoder lets through.
  }};
  for (const auto& [first, last] : harmful) {
    if (code <= last) return code < first;
  }
  return true;
}

// The bytes of the first character, or 0 if it must be escaped.
[[nodiscard]] inline std::size_t harmless_length(std::string_view text) {
  if (text.starts_with("\\x")) return 0;
  if (text.front() >= ' ' && text.front() <= '~') return 1;

  static const auto& decoder =
      std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const std::u8string bytes{text.begin(), text.substr(0, 4).end()};
  std::mbstate_t state{};
  const char8_t* read = bytes.data();
  char32_t code = 0;
  char32_t* written = nullptr;
  decoder.in(state, read, bytes.data() + bytes.size(), read, &code, &code + 1, written);
  return is_harmless(code) ? static_cast<std::size_t>(read - bytes.data()) : 0;
}

// Valid UTF-8 with nothing that steers a terminal or reorders a line: such bytes become \xNN.
// Different texts stay different, as the labels of Prometheus series must.
[[nodiscard]] inline std::string readable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    const std::size_t byte = static_cast<unsigned char>(text.front());
    if (length == 0) shown += {'\\', 'x', hex[byte >> 4U], hex[byte & 15U]};
    shown += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return shown;
}

// Such as "250 µs", "1.5 s" or "5 min".
[[nodiscard]] inline std::string in_words(std::chrono::duration<double, std::nano> time) {
  constexpr std::array<std::pair<double, const char*>, 5> units{
      {{3600e9, " h"}, {60e9, " min"}, {1e9, " s"}, {1e6, " ms"}, {1e3, " µs"}}};
  for (const auto& [size, name] : units) {
    const double amount = time.count() / size;
    if (amount < 1) continue;
    const long long tenths = amount < 10 ? std::llround(amount * 10) : std::llround(amount) * 10;
    const std::string fraction = tenths % 10 == 0 ? "" : '.' + std::to_string(tenths % 10);
    return std::to_string(tenths / 10) + fraction + name;
  }
  return "0 ms";
}

// Such as "1 lease" or "2 leases".
[[nodiscard]] inline std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count) + ' ' + std::string{noun} + (count == 1 ? "" : "s");
}

[[nodiscard]] inline std::string in_quotes(std::string_view text) {
  return '"' + std::string{text} + '"';
}

}  // namespace copool::wording
