#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "blocking_session.hpp"

namespace types_test {

using copool::numeric;
using copool::params;

TEST_CASE_METHOD(blocking_session, "bool round trips and is no number") {
  check_value(true, "bool");
  check_value(false, "bool");
  CHECK_THAT(refusal<int>("true"), Contains("boolean") && Contains("std::int32_t"));
  CHECK_THAT(refusal<bool>("1"), Contains("types don't match"));
}

TEMPLATE_TEST_CASE("integers round trip", "", std::int8_t, std::int16_t, std::uint16_t,
                   std::int32_t, std::uint32_t, std::int64_t) {
  using limits = std::numeric_limits<TestType>;
  blocking_session db;
  auto random = seeded();
  const auto type = db.text("pg_typeof($1)", params{TestType{}});
  for (const TestType edge : {limits::min(), TestType{0}, limits::max()}) {
    db.check_value(edge, type);
  }
  for (int i = 0; i < samples; ++i) db.check_value(static_cast<TestType>(random()), type);

  const std::string min = std::to_string(limits::min());
  const std::string max = std::to_string(limits::max());
  CHECK_THAT(db.refusal<TestType>(min + "::numeric - 1"), Contains("out of range"));
  CHECK_THAT(db.refusal<TestType>(max + "::numeric + 1"), Contains("out of range"));
}

TEST_CASE_METHOD(blocking_session, "integers read across widths while they fit") {
  CHECK(read<std::uint8_t>("255::int8") == 255);
  CHECK(read<std::uint32_t>("4294967295::oid") == 4294967295U);
  CHECK(text("4294967295::oid") == "4294967295");
  CHECK(read<std::uint64_t>("18446744073709551615") == UINT64_MAX);
  CHECK(read<std::uint64_t>("$1", params{std::uint64_t{INT64_MAX}}) == INT64_MAX);
  CHECK_THAT(refusal<std::int16_t>("32768"), Contains("out of range"));
  CHECK_THAT(refusal<std::uint64_t>("-1"), Contains("out of range"));
  CHECK_THAT(refusal<std::uint64_t>("18446744073709551616"), Contains("out of range"));
  CHECK_THAT(refusal<int>("1::float8"), Contains("types don't match"));
  CHECK_THAT(refusal<int>("'1'::text"), Contains("types don't match"));
  CHECK_THAT(rejection_of(UINT64_MAX), Contains("std::uint64_t") && Contains("bigint"));
}

TEST_CASE_METHOD(blocking_session, "only a whole numeric reads as an integer") {
  CHECK(read<std::int64_t>("sum(n::int8) FROM generate_series(1, 100) n") == 5050);
  CHECK(read<int>("-120000.000") == -120000);
  CHECK_THAT(refusal<int>("1.0001"), Contains("fraction"));
  CHECK_THAT(refusal<int>("'NaN'::numeric"), Contains("not finite"));
  CHECK_THAT(refusal<unsigned>("'-Infinity'::numeric"), Contains("not finite"));
}

TEMPLATE_TEST_CASE("floats round trip", "", float, double) {
  using limits = std::numeric_limits<TestType>;
  using bits = std::conditional_t<sizeof(TestType) == 4, std::uint32_t, std::uint64_t>;
  const std::string type = sizeof(TestType) == 4 ? "float4" : "float8";
  blocking_session db;
  auto random = seeded();
  for (const TestType edge : {limits::lowest(), limits::min(), limits::denorm_min(), limits::max(),
                              limits::infinity(), -limits::infinity(), TestType{0}, -TestType{0}}) {
    db.check_value(edge, type);
  }
  for (int exponent = -6; exponent < 17; ++exponent) {
    const std::string value = "1.5e" + std::to_string(exponent) + "::" + type;
    CHECK(db.read<TestType>("$1::" + type, params{db.text(value)}) == db.read<TestType>(value));
    if (exponent < limits::digits10 + 2) CHECK(db.text(value) == db.printed(value));
  }
  for (int i = 0; i < samples; ++i) {
    const auto value = std::bit_cast<TestType>(static_cast<bits>(random()));
    if (std::isnan(value)) continue;
    CHECK(db.round_trips(value, type));
    CHECK(db.read<TestType>("$1::" + type, params{db.text("$1", params{value})}) == value);
  }
  for (const copool::result& rows : db.run_both("SELECT $1", params{-limits::quiet_NaN()})) {
    CHECK(std::bit_cast<bits>(rows.value<TestType>()) == std::bit_cast<bits>(limits::quiet_NaN()));
    CHECK(rows.value<std::string>() == "NaN");
  }
}

TEST_CASE_METHOD(blocking_session, "other numbers read as floats while they fit") {
  CHECK(read<double>("0.1::float4") == double{0.1F});
  CHECK(read<float>("0.1::float8") == 0.1F);
  CHECK(read<double>("avg(n) FROM generate_series(1, 4) n") == 2.5);
  CHECK(read<double>("'-Infinity'::numeric") == -HUGE_VAL);
  CHECK(read<double>("9007199254740992") == 0x1p53);
  CHECK(text("1e23::float8") == "1e+23");
  CHECK_THAT(refusal<double>("9007199254740993"), Contains("rounded"));
  CHECK_THAT(refusal<double>("9223372036854775807"), Contains("rounded"));
  CHECK_THAT(refusal<float>("1e300::float8"), Contains("out of range"));
  CHECK_THAT(refusal<float>("1e-300::float8"), Contains("out of range"));
  CHECK_THAT(refusal<double>("1e400"), Contains("out of range"));
  CHECK_THAT(refusal<double>("1e-400"), Contains("out of range"));
}

TEST_CASE_METHOD(blocking_session, "numeric keeps every digit and its scale") {
  const auto check = [this](const std::string& input) {
    CHECK(numeric{input}.to_string() == printed("$1::numeric", params{input}));
    check_value(numeric{input}, "numeric");
  };
  for (const char* edge : {"0", "-0.00", "0e5", "+007", ".5", "5.", "10000", "0.00001", "1e131071",
                           "1e-16383", "NaN", "Infinity", "-Infinity"}) {
    check(edge);
  }
  auto random = seeded();
  const auto digits = [&] { return std::to_string(random() >> between(random, 0, 63)); };
  for (int i = 0; i < samples; ++i) {
    std::string input = i % 2 == 0 ? "-" : "";
    input += digits() + ".";
    input += digits() + "e";
    check(input + std::to_string(between(random, -40, 40)));
  }
  CHECK(read<numeric>("-7::int2").to_string() == "-7");
  CHECK(read<numeric>("1e-7::float8").to_string() == "0.0000001");
  CHECK(read<std::uint64_t>("$1", params{numeric{UINT64_MAX}}) == UINT64_MAX);
}

TEST_CASE("numeric compares by value and refuses what is no number") {
  CHECK(numeric{"1.50"} == numeric{"1.5"});
  CHECK(numeric{"100.0"} == numeric{100});
  CHECK(numeric{"100"} != numeric{"1"});
  CHECK(numeric{} == numeric{"0.0"});
  for (const char* bad : {"", ".", "-", "1,5", "1e", "1 ", "--1", "1e131072", "1e-16384"}) {
    CHECK_THAT(message_of(errc::bad_argument, [&] { return numeric{bad}; }), Contains("numeric"));
  }
}

}  // namespace types_test
