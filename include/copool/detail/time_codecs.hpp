#pragma once

#include <copool/detail/big_endian.hpp>
#include <copool/detail/codec.hpp>
#include <copool/detail/scalar_codecs.hpp>
#include <copool/types.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <ratio>
#include <string>

namespace copool::detail {

inline constexpr std::int64_t micros_from_1970_to_2000 = 946'684'800'000'000;

/// A `std::chrono::duration` type as a value, so that the arithmetic is compiled once.
struct tick {
  std::int64_t num;  ///< One tick is `num / den` microseconds.
  std::int64_t den;
  std::int64_t min;  ///< The range of its count. For a point in time, the ends mean infinity.
  std::int64_t max;
};

template <class D>
concept whole_ticks = integer<typename D::rep> && std::signed_integral<typename D::rep>;

template <whole_ticks D>
inline constexpr tick tick_of{std::ratio_divide<typename D::period, std::micro>::num,
                              std::ratio_divide<typename D::period, std::micro>::den,
                              D::min().count(), D::max().count()};

/// `type` is `date` or a timestamp, and the count starts at 1970.
void write_time_point(byte_buffer& out, std::int64_t count, const tick& unit, oid type);
std::int64_t read_time_point(const cell& in, const tick& unit, oid type);
/// `type` is `time` or `interval`.
void write_duration(byte_buffer& out, std::int64_t count, const tick& unit, oid type);
std::int64_t read_duration(const cell& in, const tick& unit);
std::int64_t round_to_integer(double value);
std::string duration_name(const tick& unit);

template <class Clock, class D>
constexpr oid time_point_type() noexcept {
  if (std::same_as<D, std::chrono::days>) return oid::date;
  return std::same_as<Clock, std::chrono::local_t> ? oid::timestamp : oid::timestamptz;
}

template <any_of<std::chrono::system_clock, std::chrono::local_t> Clock, whole_ticks D>
struct codec<std::chrono::time_point<Clock, D>>
    : codec_base<time_point_type<Clock, D>(), format::binary> {
  using point = std::chrono::time_point<Clock, D>;
  static constexpr oid type = time_point_type<Clock, D>();

  static std::string name() {
    const std::string clock = std::same_as<Clock, std::chrono::local_t> ? "local" : "sys";
    return "std::chrono::" + clock + "_time<" + duration_name(tick_of<D>) + ">";
  }
  static void write(byte_buffer& out, point value) {
    write_time_point(out, value.time_since_epoch().count(), tick_of<D>, type);
  }
  static bool accepts(oid found) noexcept {
    return is_one_of<type>(found) || (type == oid::timestamptz && found == oid::timestamp);
  }
  static point read(const cell& in) {
    // The usual case inline: a binary timestamp that is far from any limit and needs no rounding.
    if constexpr (constexpr tick unit = tick_of<D>; unit.num == 1) {
      constexpr std::int64_t limit = (unit.max / unit.den) - micros_from_1970_to_2000;
      if (const auto micros = in.binary ? get<std::int64_t>(in.bytes()) : INT64_MAX;
          -limit < micros && micros < limit) {
        return point{D{(micros + micros_from_1970_to_2000) * unit.den}};
      }
    }
    return point{D{narrow<typename D::rep>(read_time_point(in, tick_of<D>, type))}};
  }
};

template <>
struct codec<std::chrono::year_month_day> : codec_base<oid::date, format::binary> {
  static std::string name() { return "std::chrono::year_month_day"; }
  static void write(byte_buffer& out, std::chrono::year_month_day value);
  static bool accepts(oid type) noexcept { return is_one_of<oid::date>(type); }
  static std::chrono::year_month_day read(const cell& in);
};

template <whole_ticks D>
struct codec<std::chrono::hh_mm_ss<D>> : codec_base<oid::time, format::binary> {
  using precision = typename std::chrono::hh_mm_ss<D>::precision;

  static std::string name() { return "std::chrono::hh_mm_ss<" + duration_name(tick_of<D>) + ">"; }
  static void write(byte_buffer& out, const std::chrono::hh_mm_ss<D>& value) {
    write_duration(out, value.to_duration().count(), tick_of<precision>, oid::time);
  }
  static bool accepts(oid type) noexcept { return is_one_of<oid::time>(type); }
  static std::chrono::hh_mm_ss<D> read(const cell& in) {
    return std::chrono::hh_mm_ss<D>{codec<D>::read(in)};
  }
};

template <>
struct codec<interval> : codec_base<oid::interval, format::binary> {
  static std::string name() { return "copool::interval"; }
  static void write(byte_buffer& out, const interval& value);
  static bool accepts(oid type) noexcept { return is_one_of<oid::interval>(type); }
  static interval read(const cell& in);
};

struct duration_codec : codec_base<oid::interval, format::binary> {
  static bool accepts(oid type) noexcept { return is_one_of<oid::interval, oid::time>(type); }
};

template <class Rep, class Period>
  requires whole_ticks<std::chrono::duration<Rep, Period>>
struct codec<std::chrono::duration<Rep, Period>> : duration_codec {
  using duration = std::chrono::duration<Rep, Period>;

  static std::string name() { return duration_name(tick_of<duration>); }
  static void write(byte_buffer& out, duration value) {
    write_duration(out, value.count(), tick_of<duration>, oid::interval);
  }
  static duration read(const cell& in) {
    return duration{narrow<Rep>(read_duration(in, tick_of<duration>))};
  }
};

template <std::floating_point Rep, class Period>
struct codec<std::chrono::duration<Rep, Period>> : duration_codec {
  using duration = std::chrono::duration<Rep, Period>;
  using exact = std::chrono::microseconds;

  static std::string name() { return name_of<duration>(); }
  static void write(byte_buffer& out, duration value) {
    const std::chrono::duration<double, std::micro> scaled = value;
    codec<exact>::write(out, exact{round_to_integer(scaled.count())});
  }
  static duration read(const cell& in) { return codec<exact>::read(in); }
};

}  // namespace copool::detail
