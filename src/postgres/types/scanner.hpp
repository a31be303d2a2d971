#pragma once

#include <copool/detail/wire.hpp>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <system_error>

namespace copool::detail {

/// All of `text` as a number.
template <class T, class... Base>
T parse(std::string_view text, Base... base) {
  T value{};
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [stop, code] = std::from_chars(begin, end, value, base...);
  if (stop != end || code == std::errc::invalid_argument) fail(fault::malformed);
  if (code != std::errc{}) fail(fault::out_of_range);
  return value;
}

/// Reads text from left to right, and fails with `malformed` at anything unexpected.
class scanner {
 public:
  explicit scanner(std::string_view text) noexcept : rest_{text} {}

  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }
  [[nodiscard]] bool done() const noexcept { return rest_.empty(); }

  bool accept(std::string_view word) noexcept {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!accept(word)) fail(fault::malformed);
  }

  void expect_end() const {
    if (!done()) fail(fault::malformed);
  }

  /// -1, or 1 for a plus sign or none.
  int sign() noexcept { return !accept("+") && accept("-") ? -1 : 1; }

  /// Any number of digits, including none.
  std::string_view digits() noexcept {
    std::size_t count = 0;
    while (count < rest_.size() && rest_[count] >= '0' && rest_[count] <= '9') ++count;
    const std::string_view found = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return found;
  }

  std::int64_t number(std::size_t min_digits, std::size_t max_digits) {
    const std::string_view found = digits();
    if (found.size() < min_digits || found.size() > max_digits) fail(fault::malformed);
    return parse<std::int64_t>(found);
  }

 private:
  std::string_view rest_;
};

}  // namespace copool::detail
