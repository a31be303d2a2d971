#include "support/fixture.hpp"

#include <asio/experimental/awaitable_operators.hpp>

#include <atomic>
#include <thread>

namespace {

void require_own_token(const copool::result& rows, int token) {
  if (rows.value<int>() != token) throw std::logic_error{"a result reached the wrong caller"};
}

// Fails if two hold one connection, or if a session is not reset between them.
task exchange_tokens(copool::pool& pool, int first_token, int rounds) {
  for (int token = first_token; token < first_token + rounds; ++token) {
    auto conn = co_await pool.acquire("db");
    co_await conn.query(
        "SELECT set_config('app.token', concat(current_setting('app.token', true), $1), false)",
        token);
    require_own_token(co_await conn.query("SELECT current_setting('app.token')::int"), token);
  }
}

}  // namespace

POOL_TEST("threads with a loop each share few connections") {
  base.size = 3;
  base.max_overflow = 1;
  base.overflow_linger = 1ms;
  base.max_lifetime = 300ms;
  start();
  support::run_on_threads(4, 25,
                          [&](int number) { return exchange_tokens(*pool, number * 100, 20); });
  CHECK(stats().peak <= 4);
  CHECK(stats().in_use == 0);
  co_await expect_full_capacity();
}

POOL_TEST("one loop on several threads shares few connections") {
  base.size = 3;
  base.query_timeout = 1min;
  start();
  asio::io_context shared;
  std::vector<std::future<void>> done;
  for (int i = 0; i < 40; ++i) {
    const asio::any_io_executor plain = shared.get_executor();
    done.push_back(asio::co_spawn(i % 4 == 0 ? plain : asio::make_strand(shared),
                                  exchange_tokens(*pool, i * 100, 25), asio::use_future));
  }
  {
    std::vector<std::jthread> threads;
    while (threads.size() < 3) threads.emplace_back([&] { shared.run(); });
  }
  for (auto& each : done) CHECK_NOTHROW(each.get());
  co_await expect_full_capacity();
}

POOL_TEST("grants that race with time-outs and cancellations lose no slot") {
  using namespace asio::experimental::awaitable_operators;
  start();
  co_await use_at_once(1);
  std::atomic<int> holders = 0;
  std::atomic<std::uint64_t> late = 0;
  const auto contend = [&](int number) -> task {
    std::mt19937 random{Catch::rngSeed() + static_cast<unsigned>(number)};
    for (int round = 0; round < 400; ++round) {
      const std::chrono::microseconds patience{random() % 1500};
      if (round % 2 == 0) {
        co_await (pool->acquire("db") || support::sleep(patience));
        continue;
      }
      const auto conn = co_await pool->acquire<copool::nothrow>("db", {.timeout = 1ms});
      late += conn ? 0 : 1;
      if (!conn) continue;
      if (++holders != 1) throw std::logic_error{"two hold one connection"};
      co_await support::sleep(patience);
      --holders;
    }
  };
  support::run_on_threads(3, 4, contend);
  CHECK(stats().timeouts == late);
  CHECK(stats().waiting == 0);
  CHECK(stats().created == 1);
  co_await expect_full_capacity();
}

POOL_TEST("results reach only their own callers while others cancel mid-read") {
  using namespace asio::experimental::awaitable_operators;
  base.size = 3;
  start();
  const auto contend = [&](int number) -> task {
    std::mt19937 random{Catch::rngSeed() + static_cast<unsigned>(number)};
    std::vector<std::pair<copool::result, int>> kept;
    for (int token = number * 100; token < (number * 100) + 15; ++token) {
      auto conn = co_await pool->acquire("db");
      co_await (conn.query("SELECT -1, repeat('x', 300000)") ||
                support::sleep(std::chrono::microseconds{random() % 1000}));
      if (token % 2 == 0) kept.emplace_back(co_await conn.query("SELECT $1", token), token);
    }
    for (const auto& [rows, token] : kept) require_own_token(rows, token);
  };
  support::run_on_threads(3, 3, contend);
  co_await expect_full_capacity();
}

POOL_TEST("a lease can be taken and returned on threads without a loop") {
  start();
  co_await use_at_once(1);
  for (int round = 0; round < 20; ++round) {
    std::optional<copool::lease> conn;
    std::jthread{[&] { conn = pool->try_acquire("db"); }}.join();
    REQUIRE(conn);
    auto open = co_await conn->begin();
    co_await open.query("SET work_mem = '77MB'");
    const std::jthread dropping{[&] { open = {}; }};
    const std::jthread returning{[&] { conn.reset(); }};
    auto next = co_await pool->acquire("db");
    CHECK_VALUE(next.query("SELECT current_setting('work_mem') <> '77MB'"), true);
    next.release();
    UNTIL(pool->try_acquire("db").has_value());
  }
}

POOL_TEST("a connection keeps neither its last holder's strand nor its loop busy") {
  start();
  const auto use = [&]() -> task {
    auto conn = co_await pool->acquire("db");
    co_await conn.query(copool::sql{"SELECT pg_sleep(0.01)"}.timeout(1min));
  };
  asio::io_context loop;
  const auto first = asio::make_strand(loop);
  asio::co_spawn(asio::prefer(first, asio::execution::outstanding_work_t::tracked), use(),
                 asio::detached);
  loop.run_for(30s);
  REQUIRE(loop.stopped());

  loop.restart();
  std::atomic<bool> served = false;
  std::jthread other;
  asio::post(first, [&] {
    asio::co_spawn(asio::make_strand(loop), use(),
                   [&](const std::exception_ptr& thrown) { served = !thrown; });
    other = std::jthread{[&] { loop.run(); }};
    support::block_until([&] { return served.load(); });
  });
  CHECK_NOTHROW(loop.run());
  co_return;
}
