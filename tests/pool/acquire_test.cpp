#include "support/fixture.hpp"

#include <set>

POOL_TEST("the pool starts empty and opens on demand and reuses its connection") {
  base.size = 5;
  start();
  CHECK(stats().open == 0);
  std::set<std::int64_t> backends;
  for (int i = 0; i < 20; ++i) {
    auto conn = co_await pool->acquire("db");
    backends.insert(co_await value_of(conn.query("SELECT pg_backend_pid()")));
    CHECK(stats().in_use == 1);
  }
  CHECK(backends.size() == 1);
  const copool::base_stats figures = stats();
  CHECK(figures.created == 1);
  CHECK(figures.idle == 1);
  CHECK(figures.in_use == 0);
  CHECK(figures.peak == 1);
  CHECK(figures.limit == 5);
  CHECK(db.backends("application_name = 'db'") == 1);
}

POOL_TEST("a connection never serves another base") {
  support::database other;
  config.bases.push_back({.name = "other", .conninfo = other.conninfo()});
  start();
  const copool::base_handle handle = pool->base("other");
  CHECK(handle.name() == "other");
  for (int i = 0; i < 3; ++i) {
    auto first = co_await pool->acquire("db");
    auto second = co_await pool->acquire(handle);
    CHECK_VALUE(first.query("SELECT current_database()"), db.name());
    CHECK_VALUE(second.query("SELECT current_database()"), other.name());
  }
  pool.reset();
}

POOL_TEST("an unknown base is named without listing the others") {
  config.bases.push_back({.name = "tenant_acme", .conninfo = db.conninfo()});
  start();
  const copool::error failure = co_await failure_of(pool->acquire("nowhere"));
  CHECK(failure.code() == errc::unknown_base);
  CHECK_THAT(failure.what(), Contains("nowhere") && !Contains("acme"));
  CHECK_THROWS_AS(pool->base("nowhere"), copool::error);
  CHECK_THROWS_AS(pool->try_acquire("nowhere"), copool::error);
  CHECK_FAILS(pool->acquire(copool::base_handle{}), errc::unknown_base);
  const copool::pool stranger{copool::pool_config{.bases = {base}}};
  CHECK_FAILS(pool->acquire(stranger.base("db")), errc::unknown_base);
}

POOL_TEST("waiters are served oldest first and newcomers do not overtake them") {
  start();
  auto held = co_await pool->acquire("db");
  std::vector<int> order;
  const auto visit_twice = [&](int number) -> task {
    for (int round = 0; round < 2; ++round) {
      const auto conn = co_await pool->acquire("db");
      order.push_back(number);
    }
  };
  for (int number = 0; number < 4; ++number) spawn(visit_twice(number));
  UNTIL(stats().waiting == 4);
  held.release();
  CHECK_FALSE(pool->try_acquire("db"));
  UNTIL(order.size() == 8);
  CHECK(order == std::vector{0, 1, 2, 3, 0, 1, 2, 3});
}

POOL_TEST("a time-out names the base and its limits and the holders") {
  base.size = 2;
  start();
  const auto first = co_await pool->acquire("db", {.label = "checkout"});
  const auto second = co_await pool->acquire("db");
  const auto began = std::chrono::steady_clock::now();
  const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 30ms}));
  CHECK(std::chrono::steady_clock::now() - began >= 30ms);
  CHECK(failure.code() == errc::acquire_timeout);
  CHECK_THAT(failure.what(), Contains("\"db\"") && Contains("size 2, max_overflow 0") &&
                                 Contains("checkout") && Contains("acquire_test.cpp:"));
  CHECK(stats().timeouts == 1);
  CHECK(stats().waiting == 0);
}

POOL_TEST("a short time-out behind a long one still expires") {
  start();
  auto held = co_await pool->acquire("db");
  auto patient = spawn(pool->acquire("db", {.timeout = std::chrono::milliseconds::max()}));
  UNTIL(stats().waiting == 1);
  CHECK_FAILS(pool->acquire("db", {.timeout = 0ms}), errc::acquire_timeout);
  held.release();
  UNTIL(patient.done());
  CHECK(patient->has_value());
}

POOL_TEST("a cancelled waiter leaves the queue and loses no connection") {
  start();
  for (const bool released_first : {false, true}) {
    auto held = co_await pool->acquire("db");
    auto waiter = spawn(pool->acquire("db"));
    UNTIL(stats().waiting == 1);
    if (released_first) held.release();
    waiter.cancel();
    waiter.cancel();
    held.release();
    UNTIL(waiter.done());
    if (!released_first) CHECK(waiter->code() == copool::operation_aborted());
    CHECK(stats().waiting == 0);
  }
  co_await expect_full_capacity();
}

POOL_TEST("try_acquire never waits and has a connection made ready for next time") {
  base.max_overflow = 3;
  start();
  std::optional<copool::lease> conn = pool->try_acquire("db");
  CHECK_FALSE(conn);
  UNTIL((conn = pool->try_acquire("db", {.label = "probe"})).has_value());
  CHECK_VALUE(conn->query("SELECT 1"), 1);
  CHECK_FALSE(pool->try_acquire("db"));
  conn.reset();
  CHECK(pool->try_acquire("db"));
  CHECK(stats().created == 1);
}

POOL_TEST("a long loop of acquires does not deepen the stack") {
  start();
  for (int i = 0; i < 300'000; ++i) co_await pool->acquire("db");
  CHECK(stats().created == 1);
}

POOL_TEST("overflow is opened when the pool is full and reported by the sweep") {
  base.size = 2;
  base.max_overflow = 2;
  base.overflow_linger = 20ms;
  config.sweep_interval = 200ms;
  start();
  std::vector<copool::lease> held;
  while (held.size() < 4) held.push_back(co_await pool->acquire("db"));
  CHECK(stats().in_use == 2);
  CHECK(stats().open == 2);
  CHECK(stats().overflow_now == 2);
  CHECK(stats().peak == 4);
  CHECK_FAILS(pool->acquire("db", {.timeout = 10ms}), errc::acquire_timeout);
  held.clear();
  UNTIL(db.backends() == 2 && events.count(event_kind::overflow) > 0 &&
        stats().overflow_since_sweep == 0);
  CHECK(stats().overflow_now == 0);
  CHECK(stats().overflow_total == 2);
  CHECK_THAT(events.text(), Contains("size 2") && Contains("raise size"));
}

POOL_TEST("a lingering overflow connection serves the next request and comes last") {
  base.max_overflow = 1;
  base.overflow_linger = 1min;
  start();
  auto pooled = co_await pool->acquire("db");
  const std::int64_t pooled_pid = co_await value_of(pooled.query("SELECT pg_backend_pid()"));
  for (int i = 0; i < 3; ++i) co_await use_at_once(1);
  CHECK(stats().overflow_total == 1);
  auto extra = co_await pool->acquire("db");
  pooled.release();
  extra.release();
  auto next = co_await pool->acquire("db");
  CHECK_VALUE(next.query("SELECT pg_backend_pid()"), pooled_pid);
}

POOL_TEST("with size 0 every request has a connection of its own") {
  base.size = 0;
  base.max_overflow = copool::unlimited;
  start();
  co_await use_at_once(12);
  co_await use_at_once(1);
  UNTIL(db.backends() == 0);
  CHECK(stats().created == 13);
  CHECK(stats().closed == 13);
}

POOL_TEST("options are copied by the call") {
  base.hold_warning = 10ms;
  start();
  const std::string label(300, 'l');
  auto pending =
      pool->acquire("db", {.label = std::string{label}, .session = std::to_string(1234567)});
  auto conn = co_await std::move(pending);
  UNTIL(events.count(event_kind::long_hold) == 1);
  conn.release();
  conn = co_await pool->acquire("db", {.label = "inline", .session = std::string(40, 's') + "!"});
  UNTIL(events.count(event_kind::long_hold) == 2);
  const std::vector<copool::event> holds = events.of(event_kind::long_hold);
  CHECK(holds[0].base == "db");
  CHECK(holds[0].label == label);
  CHECK(holds[0].session == "1234567");
  CHECK(holds[1].label == "inline");
  CHECK(holds[1].session == std::string(40, 's') + "!");
}

POOL_TEST("a dedicated connection takes no slot and has its own cap") {
  base.max_dedicated = 1;
  start();
  auto own = co_await pool->dedicated("db", {.label = "scheduler"});
  CHECK_VALUE(own.query("SELECT 1"), 1);
  co_await expect_full_capacity();
  const copool::error failure = co_await failure_of(pool->dedicated("db", {.timeout = 10ms}));
  CHECK_THAT(failure.what(), Contains("max_dedicated 1") && Contains("scheduler"));
  CHECK(stats().created == 1);
  own.release();
  UNTIL(db.backends() == 1);
  own = co_await pool->dedicated("db");
  CHECK(own);
}
