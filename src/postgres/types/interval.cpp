#include <copool/detail/big_endian.hpp>
#include <copool/detail/time_codecs.hpp>

#include "calendar.hpp"
#include "printing.hpp"
#include "scanner.hpp"

namespace copool::detail {
namespace {

using std::chrono::microseconds;

constexpr int months_per_year = 12;

// How servers from version 17 on encode infinite intervals.
constexpr interval endless{infinity<std::int32_t>, infinity<std::int32_t>, microseconds::max()};
constexpr interval minus_endless{minus_infinity<std::int32_t>, minus_infinity<std::int32_t>,
                                 microseconds::min()};

/// "3 days ", or 0 if the text goes on with something else.
std::int64_t scan_part(scanner& in, std::string_view unit) {
  scanner ahead = in;
  const int sign = ahead.sign();
  const std::string_view digits = ahead.digits();
  if (!ahead.accept(" ") || !ahead.accept(unit)) return 0;
  ahead.accept("s");
  if (!ahead.done()) ahead.expect(" ");
  in = ahead;
  return sign * std::int64_t{parse<std::uint32_t>(digits)};
}

/// The output of `IntervalStyle = postgres`, such as "1 year 2 mons -3 days +04:05:06".
interval parse_interval(std::string_view text) {
  if (text.empty()) fail(fault::malformed);
  if (text == "infinity") return endless;
  if (text == "-infinity") return minus_endless;
  scanner in{text};
  std::int64_t months = scan_part(in, "year") * months_per_year;
  months += scan_part(in, "mon");
  const std::int64_t days = scan_part(in, "day");
  wide micros = 0;
  if (!in.done()) {
    const int sign = in.sign();
    micros = sign * scan_clock(in);
  }
  in.expect_end();
  return {narrow_wide<std::int32_t>(months), narrow_wide<std::int32_t>(days),
          microseconds{narrow_wide<std::int64_t>(micros)}};
}

}  // namespace

void codec<interval>::write(byte_buffer& out, const interval& value) {
  put(out, value.time.count());
  put(out, value.days);
  put(out, value.months);
}

interval codec<interval>::read(const cell& in) {
  std::string_view bytes = in.bytes();
  if (!in.binary) return parse_interval(bytes);
  const microseconds time{take<std::int64_t>(bytes)};
  const auto days = take<std::int32_t>(bytes);
  return {get<std::int32_t>(bytes), days, time};
}

std::string interval_text(const cell& in) {
  const interval value = codec<interval>::read(in);
  if (value == endless) return "infinity";
  if (value == minus_endless) return "-infinity";

  std::string text;
  bool after_negative = false;
  const auto begin_part = [&](bool negative) {
    if (!text.empty()) text += ' ';
    if (negative || after_negative) text += negative ? '-' : '+';
    after_negative = negative;
  };
  const auto append_part = [&](std::int64_t count, std::string_view unit) {
    if (count == 0) return;
    begin_part(count < 0);
    text += std::to_string(count < 0 ? -count : count);
    text += unit;
    if (count != 1) text += 's';
  };
  append_part(value.months / months_per_year, " year");
  append_part(value.months % months_per_year, " mon");
  append_part(value.days, " day");
  if (const wide micros = value.time.count(); micros != 0 || text.empty()) {
    begin_part(micros < 0);
    append_clock(text, micros < 0 ? -micros : micros);
  }
  return text;
}

}  // namespace copool::detail
