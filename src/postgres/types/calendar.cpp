#include "calendar.hpp"

#include <copool/detail/big_endian.hpp>

#include <chrono>
#include <optional>

#include "printing.hpp"

namespace copool::detail {
namespace {

namespace chrono = std::chrono;

// The server's years go far beyond std::chrono's, but the calendar repeats every 400.
constexpr std::int64_t years_per_era = 400;
constexpr std::int64_t days_per_era = 146'097;
constexpr int epoch_year = 2000;
constexpr chrono::sys_days epoch{chrono::days{days_from_1970_to_2000}};

constexpr std::size_t fraction_digits = 6;
constexpr std::string_view before_christ = " BC";

template <class T>
std::optional<T> parse_infinity(std::string_view text) noexcept {
  if (text == "infinity") return infinity<T>;
  if (text == "-infinity") return minus_infinity<T>;
  return std::nullopt;
}

std::string infinity_text(std::int64_t sign) { return sign < 0 ? "-infinity" : "infinity"; }

/// "YYYY-MM-DD". The year is BC if the whole text ends by saying so.
std::int64_t scan_days(scanner& in) {
  std::int64_t year = in.number(4, 7);
  if (in.rest().ends_with(before_christ)) year = 1 - year;
  in.expect("-");
  const chrono::month month{static_cast<unsigned>(in.number(2, 2))};
  in.expect("-");
  const chrono::day day{static_cast<unsigned>(in.number(2, 2))};

  const std::int64_t era = floor_divide(year - epoch_year, years_per_era);
  const auto date = chrono::year{static_cast<int>(year - (era * years_per_era))} / month / day;
  if (!date.ok()) fail(fault::malformed);
  return (era * days_per_era) + (chrono::sys_days{date} - epoch).count();
}

void scan_end(scanner& in) {
  in.accept(before_christ);
  in.expect_end();
}

/// "+HH", "+HH:MM" or "+HH:MM:SS", as microseconds.
std::int64_t scan_offset(scanner& in) {
  const int sign = in.sign();
  std::int64_t offset = in.number(2, 3) * micros_per_hour;
  if (in.accept(":")) offset += in.number(2, 2) * micros_per_minute;
  if (in.accept(":")) offset += in.number(2, 2) * micros_per_second;
  return sign * offset;
}

[[gnu::noinline]] std::int64_t parse_timestamp(std::string_view text, oid type) {
  if (const auto infinite = parse_infinity<std::int64_t>(text)) return *infinite;
  scanner in{text};
  wide micros = wide{scan_days(in)} * micros_per_day;
  in.expect(" ");
  micros += scan_clock(in);
  const bool has_offset = in.rest().starts_with('+') || in.rest().starts_with('-');
  if (has_offset && type == oid::timestamptz) micros -= scan_offset(in);
  scan_end(in);
  return narrow_wide<std::int64_t>(micros);
}

/// `time` goes between the date and any "BC".
std::string print_date(std::int64_t days, std::string_view time) {
  const std::int64_t era = floor_divide(days, days_per_era);
  const chrono::year_month_day date{epoch + chrono::days{days - (era * days_per_era)}};
  const std::int64_t year = static_cast<int>(date.year()) + (era * years_per_era);
  std::string text;
  append_padded(text, year > 0 ? year : 1 - year, 4);
  text += '-';
  append_padded(text, static_cast<unsigned>(date.month()), 2);
  text += '-';
  append_padded(text, static_cast<unsigned>(date.day()), 2);
  text += time;
  if (year <= 0) text += before_christ;
  return text;
}

}  // namespace

wide scan_clock(scanner& in) {
  wide micros = wide{in.number(2, 10)} * micros_per_hour;
  in.expect(":");
  micros += wide{in.number(2, 2)} * micros_per_minute;
  in.expect(":");
  micros += wide{in.number(2, 2)} * micros_per_second;
  if (!in.accept(".")) return micros;
  const std::string_view digits = in.digits();
  if (digits.size() > fraction_digits) fail(fault::malformed);
  auto fraction = parse<std::int64_t>(digits);
  for (std::size_t place = digits.size(); place < fraction_digits; ++place) fraction *= 10;
  return micros + fraction;
}

void append_clock(std::string& out, wide micros) {
  const auto within_hour = static_cast<std::int64_t>(micros % micros_per_hour);
  append_padded(out, static_cast<std::int64_t>(micros / micros_per_hour), 2);
  out += ':';
  append_padded(out, within_hour / micros_per_minute, 2);
  out += ':';
  append_padded(out, within_hour % micros_per_minute / micros_per_second, 2);
  if (const std::int64_t fraction = within_hour % micros_per_second; fraction != 0) {
    out += '.';
    append_padded(out, fraction, fraction_digits);
    out.erase(out.find_last_not_of('0') + 1);
  }
}

std::int32_t read_date(const cell& in) {
  if (in.binary) return get<std::int32_t>(in.bytes());
  if (const auto infinite = parse_infinity<std::int32_t>(in.bytes())) return *infinite;
  scanner text{in.bytes()};
  const std::int64_t days = scan_days(text);
  scan_end(text);
  return narrow_wide<std::int32_t>(days);
}

std::int64_t read_timestamp(const cell& in, oid type) {
  return in.binary ? get<std::int64_t>(in.bytes()) : parse_timestamp(in.bytes(), type);
}

std::int64_t read_time(const cell& in) {
  if (in.binary) return get<std::int64_t>(in.bytes());
  scanner text{in.bytes()};
  const wide micros = scan_clock(text);
  text.expect_end();
  return narrow_wide<std::int64_t>(micros);
}

std::string date_text(const cell& in) {
  const std::int32_t days = read_date(in);
  return is_infinite(days) ? infinity_text(days) : print_date(days, "");
}

std::string timestamp_text(const cell& in) {
  const std::int64_t micros = read_timestamp(in, in.type);
  if (is_infinite(micros)) return infinity_text(micros);
  const std::int64_t days = floor_divide(micros, micros_per_day);
  std::string time = " ";
  append_clock(time, micros - (wide{days} * micros_per_day));
  if (in.type == oid::timestamptz) time += "+00";
  return print_date(days, time);
}

std::string time_text(const cell& in) {
  std::string text;
  append_clock(text, read_time(in));
  return text;
}

}  // namespace copool::detail
