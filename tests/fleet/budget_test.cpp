#include "fleet/tenants.hpp"

using fleet::error_of;
using fleet::tenant;

namespace {

task visit_tenants(copool::pool& pool, int caller) {
  for (int round = 0; round < 6; ++round) {
    const std::string name = "tenant" + std::to_string((caller + (round * round)) % 8);
    auto session = co_await pool.acquire("db");
    co_await session.query("SELECT 1");
    if (round % 2 == 0) {
      co_await pool.shared(name).read("SELECT 1");
    } else {
      auto conn = co_await pool.acquire(name);
      co_await conn.query("SELECT 1");
    }
  }
}

task hog(copool::pool& pool, const bool& stop) {
  while (!stop) {
    auto conn = co_await pool.acquire("db");
    co_await conn.query("SELECT pg_sleep(0.002)");
  }
}

}  // namespace

// The server itself would refuse a connection beyond the cap.
POOL_TEST("nested requests over many bases stay within a budget and never deadlock") {
  db->run("ALTER ROLE " + db.name() + " CONNECTION LIMIT 5");
  config.budgets = {{.name = "server", .connections = 5}};
  base = tenant(db, "db", 20, "server");
  base.conninfo = db.conninfo_as_role();
  base.max_overflow = 5;
  for (int i = 0; i < 8; ++i) {
    config.bases.push_back(base);
    config.bases.back().name = "tenant" + std::to_string(i);
  }
  start();
  support::run_on_threads(2, 8, [&](int caller) { return visit_tenants(*pool, caller); });
  const std::string logged = co_await all_events();
  CHECK_THAT(logged, !Contains("connect_failed"));
}

POOL_TEST("a budget counts overflow and dedicated connections and is named in a time-out") {
  config.budgets = {{.name = "server", .connections = 4}};
  base.budget = "server";
  base.max_overflow = 10;
  start();
  auto dedicated = co_await pool->dedicated("db");
  const auto pooled = co_await pool->acquire("db");
  const auto overflow = co_await pool->acquire("db");
  const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 100ms}));
  CHECK(failure.code() == errc::acquire_timeout);
  CHECK_THAT(failure.what(), Contains("budget \"server\""));
  CHECK_FAILS(pool->dedicated("db", {.timeout = 50ms}), errc::acquire_timeout);
  CHECK(db.backends() == 3);
  CHECK(copool::inspector{*pool}.snapshot().budgets.at(0).used == 3);
  dedicated.release();
  co_await use_at_once(1);
}

POOL_TEST("a base's idle connections give way to its own dedicated ones") {
  config.budgets = {{.name = "server", .connections = 3}};
  base = tenant(db, "db", 3, "server");
  start();
  co_await use_at_once(2);
  auto first = co_await pool->dedicated("db");
  CHECK_VALUE(first.query("SELECT 1"), 1);
  CHECK(stats().open == 1);
}

POOL_TEST("a busy tenant gives way to a quiet one") {
  config.budgets = {{.name = "server", .connections = 5}};
  config.bases = {tenant(db, "quiet", 2, "server")};
  base = tenant(db, "db", 10, "server");
  start();
  bool stop = false;
  std::vector<support::job<void>> hogs;
  while (hogs.size() < 20) hogs.push_back(spawn(hog(*pool, stop)));
  UNTIL(stats().open == 4);
  auto first = co_await pool->acquire("quiet");
  auto second = co_await pool->acquire("quiet");
  CHECK(stats().open <= 3);
  stop = true;
  UNTIL(std::ranges::all_of(hogs, &support::job<void>::done));
  CHECK(std::ranges::all_of(hogs, [](auto& each) { return each->has_value(); }));
}

POOL_TEST("try_acquire gets a base its first connection from a full budget") {
  config.budgets = {{.name = "server", .connections = 2}};
  config.bases = {tenant(db, "a", 1, "server"), tenant(db, "b", 1, "server")};
  base.budget = "server";
  start();
  co_await pool->ready(60s);
  for (const char* name : {"a", "b", "db", "a"}) UNTIL(pool->try_acquire(name).has_value());
  CHECK(db.backends() <= 2);
}

TEST_CASE("a budget that cannot work is refused") {
  const auto refusal = [](std::size_t cap, std::size_t first, std::size_t second,
                          const char* name) {
    const copool::pool_config config{.bases = {{.name = "a", .min_size = first, .budget = name},
                                               {.name = "b", .min_size = second, .budget = "x"}},
                                     .budgets = {{.name = "x", .connections = cap}}};
    return std::string{error_of([&] { copool::validate(config); }).what()};
  };
  CHECK_THAT(refusal(1, 0, 0, "x"), Contains("budget \"x\": connections"));
  CHECK_THAT(refusal(4, 0, 0, "y"), Contains("base \"a\": budget") && Contains("\"y\""));
  CHECK_THAT(refusal(4, 4, 0, "x"), Contains("base \"a\": min_size"));
  CHECK_THAT(refusal(4, 3, 2, "x"), Contains("too few"));
  CHECK(refusal(4, 2, 2, "x") == "it succeeded");
}

POOL_TEST("the pool warns once when a server's bases could use over 80% of its connections") {
  const auto allowed =
      static_cast<std::size_t>(db->value("SELECT current_setting('max_connections')::int"));
  config.budgets = {{.name = "server", .connections = 2}};
  config.bases = {tenant(db, "unused", (allowed * 4 / 5) - 4),
                  tenant(db, "capped", 9999, "server")};
  base.size = 2;
  start();
  co_await use_at_once(1);
  pool->resize("db", {.max_overflow = 1});
  const auto held = co_await pool->acquire("db");
  CHECK(events.count(event_kind::capacity) == 0);
  co_await use_at_once(2);
  co_await all_events();
  REQUIRE(events.count(event_kind::capacity) == 1);
  CHECK_THAT(events.text(), Contains("can open " + std::to_string((allowed * 4 / 5) + 1)));
}
