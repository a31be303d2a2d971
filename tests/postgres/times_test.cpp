#include <chrono>
#include <cstdint>

#include "blocking_session.hpp"

namespace types_test {

namespace chrono = std::chrono;
using namespace std::chrono_literals;
using copool::interval;
using copool::params;
using sys_micros = chrono::sys_time<chrono::microseconds>;
using local_micros = chrono::local_time<chrono::microseconds>;

constexpr chrono::sys_days first_date{chrono::year{-4713} / 11 / 24};
constexpr chrono::sys_days last_date{chrono::days{2'145'042'905}};

TEST_CASE_METHOD(blocking_session, "dates round trip") {
  auto random = seeded();
  for (const auto edge :
       {first_date, last_date, chrono::sys_days::min(), chrono::sys_days::max()}) {
    check_value(edge, "date");
  }
  for (int i = 0; i < samples; ++i) {
    check_value(last_date - chrono::days{between(random, 0, 2'145'000'000)}, "date");
    check_value(chrono::year_month_day{first_date + chrono::days{between(random, 0, 3'000'000)}},
                "date");
  }
  CHECK(text("$1", params{0y / 2 / 29}) == "0001-02-29 BC");
  CHECK(text("$1", params{last_date}) == "5874897-12-31");
  CHECK(text("$1", params{chrono::sys_days::max()}) == "infinity");
  CHECK(text("$1", params{chrono::local_days{2024y / 2 / 29}}) == "2024-02-29");
}

TEST_CASE_METHOD(blocking_session, "a date that doesn't fit is an error") {
  CHECK_THAT(refusal<chrono::year_month_day>("date 'infinity'"), Contains("not finite"));
  CHECK_THAT(refusal<chrono::year_month_day>("date '32768-01-01'"), Contains("out of range"));
  CHECK_THAT(refusal<chrono::sys_days>("now()"), Contains("timestamptz"));
  CHECK_THAT(rejection_of(2023y / 2 / 29), Contains("year_month_day") && Contains("as date"));
  CHECK_THAT(rejection_of(first_date - chrono::days{1}), Contains("out of range"));
  CHECK_THAT(rejection_of(last_date + chrono::days{1}), Contains("out of range"));
}

TEST_CASE_METHOD(blocking_session, "timestamps round trip in any time zone") {
  const char* zone = GENERATE("UTC", "America/St_Johns", "Asia/Kathmandu", "Europe/Amsterdam",
                              "Pacific/Kiritimati");
  CAPTURE(zone);
  auto random = seeded();
  const sys_micros first{first_date};
  std::vector<sys_micros> values{first, sys_micros::min(), sys_micros::max(),
                                 sys_micros::max() - 1us, chrono::sys_days{1y / 1 / 1}};
  for (int i = 0; i < samples / 5; ++i) {
    values.emplace_back(chrono::microseconds{between(random, 0, INT64_MAX - 1)});
    values.push_back(first + chrono::microseconds{between(random, 0, 220'000'000'000'000'000)});
  }
  blocking_session utc;
  set("TimeZone", zone);
  for (const sys_micros value : values) {
    CHECK(round_trips(value, "timestamptz"));
    CHECK(text("$1", params{value}) == utc.printed("$1", params{value}));
    check_value(local_micros{value.time_since_epoch()}, "timestamp");
  }
  const sys_micros noon = chrono::sys_days{2024y / 7 / 1} + 12h;
  CHECK(read<sys_micros>("timestamptz '2024-07-01 14:00+02'") == noon);
  CHECK(read<sys_micros>("timestamp '2024-07-01 12:00'") == noon);
}

TEST_CASE_METHOD(blocking_session, "timestamps convert between precisions") {
  using sys_nanos = chrono::sys_time<chrono::nanoseconds>;
  const auto now = chrono::system_clock::now();
  CHECK(read<sys_nanos>("$1", params{now}) == chrono::floor<chrono::microseconds>(now));
  CHECK(text("$1", params{sys_nanos{-1ns}}) == "1969-12-31 23:59:59.999999+00");
  CHECK(round_trips(sys_nanos::max(), "timestamptz"));
  CHECK(
      round_trips(read<chrono::sys_seconds>("timestamptz '294276-12-31 23:59:59'"), "timestamptz"));
  CHECK_THAT(refusal<chrono::sys_seconds>("timestamptz '2024-01-01 00:00:00.5'"),
             Contains("fraction") && Contains("sys_time<std::chrono::seconds>"));
  CHECK_THAT(refusal<sys_nanos>("timestamptz '2263-01-01'"), Contains("out of range"));
  CHECK_THAT(refusal<sys_micros>("timestamptz '294276-01-01'"), Contains("out of range"));
  CHECK_THAT(refusal<sys_micros>("timestamptz '294247-01-10 04:00:54.775807'"),
             Contains("out of range"));
  CHECK_THAT(refusal<local_micros>("now()"), Contains("types don't match"));
  CHECK_THAT(rejection_of(sys_micros{first_date} - 1us), Contains("out of range"));
  CHECK_THAT(rejection_of(chrono::sys_seconds{last_date}), Contains("out of range"));
}

TEST_CASE_METHOD(blocking_session, "times of day round trip") {
  using time_of_day = chrono::hh_mm_ss<chrono::microseconds>;
  auto random = seeded();
  std::vector<chrono::microseconds> values{0us, 24h};
  for (int i = 0; i < samples; ++i) values.emplace_back(between(random, 0, 86'400'000'000));
  for (const auto value : values) {
    const params arguments{time_of_day{value}};
    for (const copool::result& rows : run_both("SELECT $1", arguments)) {
      CHECK(rows.value<time_of_day>().to_duration() == value);
      CHECK(rows.value<chrono::microseconds>() == value);
      CHECK(rows.value<std::string>() == printed("$1", arguments));
    }
  }
  CHECK(text("$1", params{chrono::hh_mm_ss{90min}}) == "01:30:00");
  CHECK_THAT(rejection_of(time_of_day{24h + 1us}), Contains("out of range"));
  CHECK_THAT(rejection_of(time_of_day{-1us}), Contains("out of range"));
}

TEST_CASE_METHOD(blocking_session, "intervals round trip") {
  auto random = seeded();
  const auto part = [&](int bits) {
    return static_cast<std::int64_t>(random()) >> between(random, 64 - bits, 63);
  };
  check_value(interval{}, "interval");
  check_value(interval{13, 1, 1s}, "interval");
  check_value(interval{INT32_MAX, INT32_MIN, chrono::microseconds::max()}, "interval");
  check_value(interval{INT32_MIN, INT32_MAX, chrono::microseconds::min()}, "interval");
  for (int i = 0; i < samples; ++i) {
    const interval value{static_cast<std::int32_t>(part(8)), static_cast<std::int32_t>(part(8)),
                         chrono::microseconds{part(64)}};
    check_value(value, "interval");
    check_value(value.time, "interval");
  }
}

TEST_CASE_METHOD(blocking_session, "durations never stand in for months") {
  CHECK(read<chrono::hours>("interval '2 days -1 hour'") == 47h);
  CHECK(read<chrono::months>("interval '1 year 2 months'") == chrono::months{14});
  CHECK(text("$1", params{chrono::years{2}}) == "2 years");
  CHECK(text("$1", params{chrono::days{2}}) == "48:00:00");
  CHECK(read<chrono::duration<double>>("$1", params{1.25s}) == 1.25s);
  CHECK_THAT(refusal<chrono::seconds>("interval '1 month'"), Contains("copool::interval"));
  CHECK_THAT(refusal<chrono::seconds>("interval '1.5 s'"), Contains("fraction"));
  CHECK_THAT(refusal<chrono::months>("interval '30 days'"), Contains("fraction"));
  CHECK_THAT(refusal<chrono::years>("interval '13 months'"), Contains("fraction"));
  CHECK_THAT(refusal<chrono::nanoseconds>("interval '200000 days'"), Contains("out of range"));
  CHECK_THAT(rejection_of(chrono::seconds::max()), Contains("out of range"));
  CHECK_THAT(rejection_of(1e30s), Contains("out of range"));
  CHECK_THAT(rejection_of(chrono::duration<double>{HUGE_VAL}), Contains("not finite"));
}

TEST_CASE_METHOD(blocking_session, "text in another style is an error, not a wrong value") {
  const auto check = [this](const std::string& expression) {
    CAPTURE(expression);
    const copool::result rows = run("SELECT " + expression);
    CHECK_THAT(message_of(errc::bad_conversion, [&] { return rows.value<std::string>(); }),
               Contains("expected format"));
  };
  for (const char* style : {"SQL, DMY", "Postgres, MDY", "German"}) {
    set("DateStyle", style);
    check("date '2024-01-02'");
    check("timestamptz '2024-01-02 03:04'");
  }
  for (const char* style : {"sql_standard", "iso_8601", "postgres_verbose"}) {
    set("IntervalStyle", style);
    check("interval '-1 day -14 hours'");
    check("interval '14 months'");
  }
}

}  // namespace types_test
