#pragma once

// Dates and times in the server's own terms: days or microseconds since 2000, with the ends of
// the integer's range standing for infinity.

#include <copool/detail/wire.hpp>

#include <cstdint>
#include <limits>
#include <string>

#include "scanner.hpp"

namespace copool::detail {

/// Holds any product of two 64-bit counts.
__extension__ using wide = __int128;

inline constexpr std::int64_t micros_per_second = 1'000'000;
inline constexpr std::int64_t micros_per_minute = 60 * micros_per_second;
inline constexpr std::int64_t micros_per_hour = 60 * micros_per_minute;
inline constexpr std::int64_t micros_per_day = 24 * micros_per_hour;
inline constexpr std::int64_t days_from_1970_to_2000 = 10'957;

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::max();
template <class T>
inline constexpr T minus_infinity = std::numeric_limits<T>::min();

template <class T>
constexpr bool is_infinite(T value) noexcept {
  return value == infinity<T> || value == minus_infinity<T>;
}

/// `divisor` must be positive.
template <class T>
constexpr T floor_divide(T value, std::int64_t divisor) noexcept {
  return (value / divisor) - (value % divisor < 0 ? 1 : 0);
}

template <class T>
T narrow_wide(wide value) {
  if (value < std::numeric_limits<T>::min() || value > std::numeric_limits<T>::max()) {
    fail(fault::out_of_range);
  }
  return static_cast<T>(value);
}

std::int32_t read_date(const cell& in);
/// In UTC, if the text has an offset. That is allowed only if `type` is `timestamptz`.
std::int64_t read_timestamp(const cell& in, oid type);
std::int64_t read_time(const cell& in);

/// "HH:MM:SS.ffffff" as microseconds. An interval's hours can be many.
wide scan_clock(scanner& in);
/// `micros` must not be negative.
void append_clock(std::string& out, wide micros);

}  // namespace copool::detail
