#pragma once

#include <copool/params.hpp>
#include <copool/result.hpp>

#include <libpq-fe.h>
#include <catch2/catch.hpp>

#include <cstdlib>
#include <memory>
#include <random>
#include <string>

#include "postgres/types/formats.hpp"
#include "postgres/types/wire_arguments.hpp"

namespace types_test {

using Catch::Contains;
using copool::errc;
using copool::detail::format;

inline constexpr int samples = 150;

/// The same numbers on every run, unless Catch is given another `--rng-seed`.
inline std::mt19937_64 seeded() { return std::mt19937_64{Catch::rngSeed()}; }

inline std::int64_t between(std::mt19937_64& random, std::int64_t min, std::int64_t max) {
  return std::uniform_int_distribution<std::int64_t>{min, max}(random);
}

/// The message of the error that `action` must throw.
template <class Action>
std::string message_of(errc code, const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const copool::error& failure) {
    CHECK(failure.code() == code);
    return failure.what();
  }
  FAIL("no error was thrown");
  return {};
}

/// Why `value` can't be sent.
template <class T>
std::string rejection_of(const T& value) {
  copool::params arguments;
  arguments.add(value);
  REQUIRE(arguments.failure() != nullptr);
  CHECK(arguments.failure()->code() == errc::bad_argument);
  return arguments.failure()->what();
}

/// Plain blocking libpq, so that these tests exercise nothing but arguments and results.
class blocking_session {
 public:
  blocking_session() {
    const char* conninfo = std::getenv("COPOOL_TEST_CONNINFO");
    REQUIRE(conninfo != nullptr);
    connection_.reset(PQconnectdb(conninfo));
    REQUIRE(PQstatus(connection_.get()) == CONNECTION_OK);
    set("DateStyle", "ISO");
    set("IntervalStyle", "postgres");
    set("client_encoding", "UTF8");
    set("extra_float_digits", "1");
    set("TimeZone", "UTC");
  }

  void set(const char* name, const char* value) {
    run("SELECT set_config($1, $2, false)", copool::params{name, value});
  }

  copool::result run(const std::string& sql, const copool::params& arguments = {},
                     format wanted = format::text) {
    if (arguments.failure() != nullptr) FAIL(arguments.failure()->what());
    wire_.load(arguments);
    copool::result rows{PQexecParams(connection_.get(), sql.c_str(), wire_.count(), wire_.types(),
                                     wire_.values(), wire_.lengths(), wire_.formats(),
                                     static_cast<int>(wanted))};
    const std::string complaint = PQresultErrorMessage(rows.native_handle());
    if (!complaint.empty()) FAIL(sql << ": " << complaint);
    return rows;
  }

  /// The statement's result in text, and again in binary if the pool would ask for that.
  std::vector<copool::result> run_both(const std::string& sql,
                                       const copool::params& arguments = {}) {
    std::vector<copool::result> results{run(sql, arguments)};
    const PGresult* text = results.front().native_handle();
    for (int column = 0; column < PQnfields(text); ++column) {
      if (!copool::detail::reads_in_binary(PQftype(text, column))) return results;
    }
    results.push_back(run(sql, arguments, format::binary));
    return results;
  }

  /// An expression's value, which must be the same from both formats.
  template <class T>
  T read(const std::string& expression, const copool::params& arguments = {}) {
    CAPTURE(expression);
    const auto results = run_both("SELECT " + expression, arguments);
    T value = results.front().value<T>();
    CHECK((value == results.back().value<T>()));
    return value;
  }

  std::string text(const std::string& expression, const copool::params& arguments = {}) {
    return read<std::string>(expression, arguments);
  }

  /// Why an expression can't be read as `T`, which must be the same for both formats.
  template <class T>
  std::string refusal(const std::string& expression) {
    CAPTURE(expression);
    const auto results = run_both("SELECT " + expression);
    std::string message =
        message_of(errc::bad_conversion, [&] { return results.front().value<T>(); });
    CHECK(message == message_of(errc::bad_conversion, [&] { return results.back().value<T>(); }));
    return message;
  }

  /// What the server itself prints for an expression.
  std::string printed(const std::string& expression, const copool::params& arguments = {}) {
    const copool::result rows = run("SELECT " + expression, arguments);
    return PQgetvalue(rows.native_handle(), 0, 0);
  }

  /// Whether `value` comes back unchanged, alone and in an array beside a NULL.
  template <class T>
  bool round_trips(const T& value, const std::string& type) {
    using array = std::vector<std::optional<T>>;
    const array values{value, std::nullopt, value};
    return read<T>("$1::" + type, copool::params{value}) == value &&
           read<array>("$1::" + type + "[]", copool::params{values}) == values;
  }

  /// Checks the round trip, and that the value reads as the string that the server prints.
  template <class T>
  void check_value(const T& value, const std::string& type) {
    const copool::params arguments{value};
    const std::string expected = printed("$1::" + type, arguments);
    CAPTURE(type, expected);
    CHECK(round_trips(value, type));
    CHECK(text("$1::" + type, arguments) == expected);
  }

 private:
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, &PQfinish};
  copool::detail::wire_arguments wire_;
};

}  // namespace types_test
