#include <array>
#include <cstddef>
#include <span>
#include <unordered_set>

#include "blocking_session.hpp"

namespace types_test {

using copool::params;
using copool::uuid;

TEST_CASE_METHOD(blocking_session, "text round trips") {
  constexpr auto pieces = std::to_array<std::string_view>(
      {"a", " ", "\"", "'", "\\", ",", "{", "}", "NULL", "\n", "\t", "é", "😀", "[", "]={"});
  auto random = seeded();
  check_value(std::string{}, "text");
  check_value(std::string(100'000, 'x'), "text");
  for (int i = 0; i < samples; ++i) {
    std::string value;
    for (auto n = between(random, 1, 6); n > 0; --n) value += pieces.at(random() % pieces.size());
    check_value(value, i % 2 == 0 ? "text" : "varchar");
  }
  CHECK_THAT(rejection_of(std::string{"secret\0", 7}), Contains("NUL") && !Contains("secret"));
}

TEST_CASE_METHOD(blocking_session, "every kind of string is an argument") {
  const char buffer[8] = "ab";
  const char unterminated[2] = {'c', 'd'};
  const char* pointer = "ef";
  const char* none = nullptr;
  CHECK(text("$1 || $2 || $3 || $4 || coalesce($5, '!')",
             params{buffer, unterminated, pointer, std::string_view{"ghi", 2}, none}) ==
        "abcdefgh!");
  CHECK(read<bool>("$1::text = ''", params{std::string_view{}}));
}

TEST_CASE_METHOD(blocking_session, "a string works wherever a quoted literal does") {
  CHECK(read<int>("1 + $1", params{"41"}) == 42);
  CHECK(read<bool>("date '2024-01-02' = $1", params{"2024-01-02"}));
  CHECK(read<bool>("'{\"a\": 1}'::jsonb @> $1", params{R"({"a":1})"}));
  CHECK(read<bool>("2 = ANY($1)", params{std::vector<std::string>{"1", "2"}}));
}

TEST_CASE_METHOD(blocking_session, "any column reads as a string") {
  for (const char* expression :
       {R"('{"b": 1,  "a": 2}'::json)", R"('{"b": 1,  "a": 2}'::jsonb)", "'a'::char(3)",
        "'a'::name", "'a'::\"char\"", "pg_sleep(0)", "inet '10.0.0.0/8'", "point(1, 2)",
        "ROW(1, 'a b')", "ARRAY[[1, 2], [3, 4]]", "int4range(1, 5)", "timetz '01:02+03'"}) {
    CHECK(text(expression) == printed(expression));
  }
}

TEST_CASE_METHOD(blocking_session, "a string_view reads only what is text in both formats") {
  CHECK(run_both("SELECT '[1]'::jsonb, 'a'").size() == 2);
  for (const char* expression : {"'a'::text", "'[1]'::jsonb", "point(1, 2)"}) {
    for (const copool::result& rows : run_both(std::string{"SELECT "} + expression)) {
      CHECK(rows.value<std::string_view>() == printed(expression));
    }
  }
  CHECK_THAT(refusal<std::string_view>("1"), Contains("types don't match"));
}

TEST_CASE_METHOD(blocking_session, "bytea round trips under either bytea_output") {
  set("bytea_output", GENERATE("hex", "escape"));
  auto random = seeded();
  for (std::size_t size = 0; size < samples; ++size) {
    std::vector<std::byte> value(size);
    for (std::byte& byte : value) byte = static_cast<std::byte>(random());
    CHECK(round_trips(value, "bytea"));
    CHECK(text("$1", params{std::span{value}}) ==
          printed("'\\x' || encode($1, 'hex')", params{value}));
  }
  CHECK(round_trips(std::vector<unsigned char>{'\\', 'x', '4', '1', 0}, "bytea"));
  CHECK_THAT(refusal<std::vector<std::byte>>("'a'::text"), Contains("types don't match"));
}

TEST_CASE_METHOD(blocking_session, "uuids round trip") {
  auto random = seeded();
  std::unordered_set<uuid> seen{uuid{}};
  check_value(uuid{}, "uuid");
  for (int i = 0; i < samples; ++i) {
    uuid::bytes_type bytes{};
    for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random());
    check_value(uuid{bytes}, "uuid");
    CHECK(seen.insert(uuid{bytes}).second);
  }
  CHECK(uuid{"A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}.to_string() ==
        "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11");
  for (const char* bad :
       {"", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1g", "a0eebc9909c0b-4ef8-bb6d-6bb9bd380a11"}) {
    CHECK_THAT(message_of(errc::bad_argument, [&] { return uuid{bad}; }), Contains("uuid"));
  }
}

TEST_CASE_METHOD(blocking_session, "a quoted identifier is one name, exactly as given") {
  for (const std::string& name :
       std::vector<std::string>{"Mixed", "a\"b", "a.b; --", "é\\", std::string(63, 'n')}) {
    const copool::result rows = run("SELECT 1 AS " + copool::quote_identifier(name));
    CHECK(rows.column_name(0) == name);
  }
  const auto why = [](const std::string& name) {
    return message_of(errc::bad_argument, [&] { return copool::quote_identifier(name); });
  };
  CHECK_THAT(why(""), Contains("empty"));
  CHECK_THAT(why(std::string{"a\0b", 3}), Contains("NUL"));
  CHECK_THAT(why(std::string(64, 'n')), Contains("63"));
}

}  // namespace types_test
