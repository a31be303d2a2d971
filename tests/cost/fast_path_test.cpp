#include "cost/meters.hpp"
#include "support/fixture.hpp"

namespace {

// What 1,000 rounds cost once the pool and Asio's cache of frames are warm.
cost::reading cost_of(const std::function<task(copool::pool&, int)>& rounds,
                      bool reset_session = true) {
  support::fixture test;
  test.base.reset_session = reset_session;
  test.start();
  cost::reading spent;
  const auto measure = [&]() -> task {
    co_await test.pool->acquire("db");
    co_await rounds(*test.pool, 10);
    task measured = rounds(*test.pool, 1000);
    co_await rounds(*test.pool, 10);
    const cost::reading before = cost::read_meters();
    co_await std::move(measured);
    spent = cost::read_meters() - before;
  };
  cost::run_metered([&] { support::run(test.io, measure()); });
  return spent;
}

void check_is_free(const std::function<task(copool::pool&, int)>& rounds) {
  const cost::reading spent = cost_of(rounds);
  CHECK(spent.allocations == 0);
  CHECK(spent.system_calls == 0);
}

}  // namespace

TEST_CASE("awaiting a free connection allocates nothing and makes no system call") {
  check_is_free([](copool::pool& pool, int rounds) -> task {
    const copool::base_handle base = pool.base("db");
    for (int i = 0; i < rounds; ++i) {
      co_await pool.acquire(base);
      co_await pool.acquire("db");
      co_await pool.acquire(
          base, {.label = "checkout", .session = "0f8fad5b-d9cb-469f-a165-70867728950e"});
    }
  });
}

TEST_CASE("try_acquire allocates nothing and makes no system call") {
  check_is_free([](copool::pool& pool, int rounds) -> task {
    for (int i = 0; i < rounds; ++i) static_cast<void>(pool.try_acquire("db").value());
    co_return;
  });
}

// This also shows that both meters count.
TEST_CASE("a statement on a lease costs four system calls") {
  const cost::reading spent = cost_of(
      [](copool::pool& pool, int rounds) -> task {
        for (int i = 0; i < rounds; ++i) {
          auto conn = co_await pool.acquire("db");
          co_await conn.query("SELECT $1", i);
        }
      },
      false);
  CHECK(spent.allocations >= 1000);
  CHECK(spent.system_calls >= 2000);
  CHECK(spent.system_calls < 4500);
}
