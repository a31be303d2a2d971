#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace copool {

namespace detail {
template <class T>
struct codec;
}  // namespace detail

/// PostgreSQL's `numeric`, with every digit and its scale. It carries values and does no
/// arithmetic. The default is 0.
class numeric {
 public:
  numeric() = default;
  /// From "-12.50", "1.5e3", "NaN", "Infinity" or "-Infinity". Throws `errc::bad_argument` for
  /// anything else, and for more digits than the server holds.
  explicit numeric(std::string_view text);
  explicit numeric(std::integral auto value) : text_{std::to_string(value)} {}

  /// As the server prints it: no exponent, and trailing zeros kept.
  [[nodiscard]] const std::string& to_string() const& noexcept { return text_; }
  [[nodiscard]] std::string to_string() const&& { return text_; }

  /// As in SQL: 1.5 equals 1.50, and NaN equals NaN.
  friend bool operator==(const numeric& left, const numeric& right) noexcept;

 private:
  friend detail::codec<numeric>;

  std::string text_ = "0";
};

}  // namespace copool
