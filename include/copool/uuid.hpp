#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace copool {

/// PostgreSQL's `uuid`. The default is all zeros.
class uuid {
 public:
  using bytes_type = std::array<std::uint8_t, 16>;

  constexpr uuid() noexcept = default;
  constexpr explicit uuid(const bytes_type& bytes) noexcept : bytes_{bytes} {}
  /// From the 8-4-4-4-12 form, in either case. Throws `errc::bad_argument` for anything else.
  explicit uuid(std::string_view text);

  /// In the order of the text form.
  [[nodiscard]] constexpr const bytes_type& bytes() const noexcept { return bytes_; }
  /// The 8-4-4-4-12 form, in lower case.
  [[nodiscard]] std::string to_string() const;

  friend auto operator<=>(const uuid&, const uuid&) = default;

 private:
  bytes_type bytes_{};
};

}  // namespace copool

template <>
struct std::hash<copool::uuid> {
  std::size_t operator()(const copool::uuid& id) const noexcept;
};
