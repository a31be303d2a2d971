#pragma once

#include "support/coroutines.hpp"
#include "support/database.hpp"
#include "support/proxy.hpp"

#include <copool/copool.hpp>

#include <catch2/catch.hpp>

#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace support {

class event_log {
 public:
  void add(const copool::event& happened);
  [[nodiscard]] std::vector<copool::event> of(copool::event_kind kind) const;
  [[nodiscard]] std::size_t count(copool::event_kind kind) const { return of(kind).size(); }
  // All of them, a line each.
  [[nodiscard]] std::string text() const;

 private:
  mutable std::mutex guard_;
  std::vector<copool::event> events_;
};

// A database, and a pool on it once start() is called. Its base "db" has one connection and no
// overflow, unless the test changes `base` first.
struct fixture {
  database db;
  event_log events;
  copool::base_config base{.name = "db",
                           .conninfo = db.conninfo(),
                           .size = 1,
                           .max_overflow = 0,
                           .acquire_timeout = std::chrono::seconds{30}};
  copool::pool_config config;
  std::optional<proxy> wire;
  asio::io_context io{1};
  std::optional<copool::pool> pool;

  void start();
  void start_behind_proxy();
  [[nodiscard]] copool::base_stats stats() const { return pool->stats("db"); }
  [[nodiscard]] std::int64_t count(const std::string& rows) {
    return db->value("SELECT count(*) FROM " + rows);
  }

  template <class T>
  job<T> spawn(asio::awaitable<T> work) {
    return {io, std::move(work)};
  }

  // Holds this many working connections at once, and returns them.
  task use_at_once(std::size_t connections);
  task expect_full_capacity() { return use_at_once(base.size); }
  // Closes the pool, which flushes its events.
  asio::awaitable<std::string> all_events();
};

}  // namespace support

// NOLINTBEGIN(*-using-namespace, misc-unused-using-decls): only tests include this.
using namespace std::chrono_literals;
using Catch::Contains;
using copool::errc;
using copool::event_kind;
using support::failure_of;
using support::task;
using support::value_of;
// NOLINTEND(*-using-namespace, misc-unused-using-decls)

// A test whose body is a coroutine and a member of the fixture.
#define POOL_TEST(name) POOL_TEST_NAMED(name, INTERNAL_CATCH_UNIQUE_NAME(pool_test_))
// NOLINTBEGIN(bugprone-macro-parentheses)
#define POOL_TEST_NAMED(name, type)     \
  namespace {                           \
  struct type : support::fixture {      \
    task body();                        \
  };                                    \
  }                                     \
  TEST_CASE(name) {                     \
    type test;                          \
    support::run(test.io, test.body()); \
  }                                     \
  task type::body()
// NOLINTEND(bugprone-macro-parentheses)

// CHECK mentions its expression twice, which a co_await must not be.
#define CHECK_VALUE(operation, ...) \
  support::check_value(co_await (operation), __VA_ARGS__, CATCH_INTERNAL_LINEINFO)
#define CHECK_FAILS(operation, cause) \
  support::check_failure(co_await support::failure_of(operation), cause, CATCH_INTERNAL_LINEINFO)

namespace support {

template <class T>
void check_value(const copool::result& rows, const T& wanted, Catch::SourceLineInfo where) {
  using read_as = std::conditional_t<std::is_convertible_v<T, std::string>, std::string, T>;
  INFO(where);
  CHECK(rows.value<read_as>() == wanted);
}

void check_failure(const copool::error& failure, std::error_code code, Catch::SourceLineInfo where);
void check_failure(const copool::error& failure, const char* sqlstate, Catch::SourceLineInfo where);

}  // namespace support
