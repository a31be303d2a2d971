#pragma once

#include <copool/numeric.hpp>
#include <copool/uuid.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace copool {

/// PostgreSQL's `interval`. The parts are separate because months and days vary in length.
struct interval {
  std::int32_t months = 0;
  std::int32_t days = 0;
  std::chrono::microseconds time{};

  /// Part by part: unlike in SQL, a month doesn't equal 30 days.
  friend bool operator==(const interval&, const interval&) = default;
};

/// Specialize this to send and read a type of your own, also inside optionals, arrays and rows.
/// Map it to a type that copool knows; either function may be left out:
///
///     template <>
///     struct copool::conversion<user_id> {
///       using sql_type = std::int64_t;
///       static sql_type to_sql(const user_id& id) { return id.value; }
///       static user_id from_sql(sql_type value) { return user_id{value}; }
///     };
///
/// `from_sql` may return a `std::optional`, and an empty one gives `errc::bad_conversion`.
/// For an enum, list the labels instead:
///
///     template <>
///     struct copool::conversion<mood> {
///       static constexpr std::array labels{std::pair{mood::sad, "sad"},
///                                          std::pair{mood::happy, "happy"}};
///     };
template <class T>
struct conversion {};

/// `name` in double quotes, safe to write into SQL as one identifier. Throws `errc::bad_argument`
/// if it is empty, holds a NUL, or is over 63 bytes, which the server would truncate.
[[nodiscard]] std::string quote_identifier(std::string_view name);

}  // namespace copool
