// Scales between the server's units and those of std::chrono types.

#include <copool/detail/big_endian.hpp>
#include <copool/detail/time_codecs.hpp>

#include <array>
#include <cmath>
#include <utility>

#include "calendar.hpp"

namespace copool::detail {
namespace {

namespace chrono = std::chrono;

// What the server accepts, counted from 2000: 4714-11-24 BC up to 5874897 or 294276.
constexpr std::int64_t first_day = -2'451'545;
constexpr std::int64_t last_day = 2'145'031'948;
constexpr std::int64_t first_timestamp = first_day * micros_per_day;
constexpr std::int64_t last_timestamp = (106'751'983 * micros_per_day) - 1;

std::int64_t within(wide value, std::int64_t min, std::int64_t max) {
  if (value < min || value > max) fail(fault::out_of_range);
  return static_cast<std::int64_t>(value);
}

/// Rounds down, so that `system_clock::now()` can be sent.
wide to_micros(std::int64_t count, const tick& unit) noexcept {
  return floor_divide(wide{count} * unit.num, unit.den);
}

wide divide_exactly(wide value, std::int64_t divisor) {
  if (divisor == 1) return value;
  if (value % divisor != 0) fail(fault::fraction);
  return value / divisor;
}

/// Dividing first can't lose anything, since `num` and `den` share no factor.
wide to_ticks(wide micros, const tick& unit) {
  return wide{narrow_wide<std::int64_t>(divide_exactly(micros, unit.num))} * unit.den;
}

/// For `std::chrono::months`, `years` and their multiples, which mean calendar months. Else 0.
std::int64_t months_in(const tick& unit) noexcept {
  constexpr std::int64_t month = tick_of<chrono::months>.num;
  return unit.num % month == 0 ? unit.num / month : 0;
}

template <class T>
void put_point(byte_buffer& out, std::int64_t count, const tick& unit, wide since_2000,
               std::int64_t first, std::int64_t last) {
  if (count == unit.max || count == unit.min) {
    put(out, count > 0 ? infinity<T> : minus_infinity<T>);
  } else {
    put(out, static_cast<T>(within(since_2000, first, last)));
  }
}

}  // namespace

void write_time_point(byte_buffer& out, std::int64_t count, const tick& unit, oid type) {
  if (type == oid::date) {
    put_point<std::int32_t>(out, count, unit, wide{count} - days_from_1970_to_2000, first_day,
                            last_day);
  } else {
    put_point<std::int64_t>(out, count, unit, to_micros(count, unit) - micros_from_1970_to_2000,
                            first_timestamp, last_timestamp);
  }
}

std::int64_t read_time_point(const cell& in, const tick& unit, oid type) {
  if (type == oid::date) {
    const std::int32_t days = read_date(in);
    if (is_infinite(days)) return days > 0 ? unit.max : unit.min;
    return days + days_from_1970_to_2000;
  }
  const std::int64_t micros = read_timestamp(in, type);
  if (is_infinite(micros)) return micros > 0 ? unit.max : unit.min;
  // A finite time must not land on the ends, which would pass for infinity.
  return within(to_ticks(wide{micros} + micros_from_1970_to_2000, unit), unit.min + 1,
                unit.max - 1);
}

void codec<chrono::year_month_day>::write(byte_buffer& out, chrono::year_month_day value) {
  if (!value.ok()) fail(fault::out_of_range);
  codec<chrono::sys_days>::write(out, value);
}

chrono::year_month_day codec<chrono::year_month_day>::read(const cell& in) {
  constexpr chrono::sys_days last{chrono::year::max() / chrono::December / chrono::last};
  const chrono::sys_days day = codec<chrono::sys_days>::read(in);
  if (day == chrono::sys_days::min() || day == chrono::sys_days::max()) fail(fault::not_finite);
  if (day > last) fail(fault::out_of_range);
  return day;
}

void write_duration(byte_buffer& out, std::int64_t count, const tick& unit, oid type) {
  if (type == oid::time) {
    put(out, within(to_micros(count, unit), 0, micros_per_day));
  } else if (const std::int64_t months = months_in(unit); months != 0) {
    codec<interval>::write(out, {.months = narrow_wide<std::int32_t>(wide{count} * months)});
  } else {
    const chrono::microseconds time{narrow_wide<std::int64_t>(to_micros(count, unit))};
    codec<interval>::write(out, {.time = time});
  }
}

std::int64_t read_duration(const cell& in, const tick& unit) {
  const interval value = in.type == oid::time
                             ? interval{.time = chrono::microseconds{read_time(in)}}
                             : codec<interval>::read(in);
  const wide micros = (wide{value.days} * micros_per_day) + value.time.count();
  if (const std::int64_t months = months_in(unit); months != 0) {
    if (micros != 0) fail(fault::fraction);
    return narrow_wide<std::int64_t>(divide_exactly(value.months, months));
  }
  if (value.months != 0) fail(fault::has_months);
  return narrow_wide<std::int64_t>(to_ticks(micros, unit));
}

std::int64_t round_to_integer(double value) {
  if (!std::isfinite(value)) fail(fault::not_finite);
  if (std::abs(value) >= 0x1p63) fail(fault::out_of_range);
  return std::llround(value);
}

std::string duration_name(const tick& unit) {
  constexpr auto named = std::to_array<std::pair<tick, std::string_view>>({
      {tick_of<chrono::nanoseconds>, "nanoseconds"},
      {tick_of<chrono::microseconds>, "microseconds"},
      {tick_of<chrono::milliseconds>, "milliseconds"},
      {tick_of<chrono::seconds>, "seconds"},
      {tick_of<chrono::minutes>, "minutes"},
      {tick_of<chrono::hours>, "hours"},
      {tick_of<chrono::days>, "days"},
      {tick_of<chrono::weeks>, "weeks"},
      {tick_of<chrono::months>, "months"},
      {tick_of<chrono::years>, "years"},
  });
  for (const auto& [known, name] : named) {
    if (known.num == unit.num && known.den == unit.den) return "std::chrono::" + std::string{name};
  }
  return "std::chrono::duration";
}

}  // namespace copool::detail
