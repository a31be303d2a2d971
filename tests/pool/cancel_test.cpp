#include "support/fixture.hpp"

namespace {

constexpr const char* long_sleep = "SELECT pg_sleep(600)";
constexpr const char* sleeping = "wait_event = 'PgSleep'";

}  // namespace

POOL_TEST("cancelling a statement stops it on the server and spares the next") {
  start();
  auto conn = co_await pool->acquire("db");
  for (int round = 0; round < 5; ++round) {
    auto sleeper = spawn(conn.query(long_sleep));
    UNTIL(db.backends(sleeping) == 1);
    sleeper.cancel();
    UNTIL(sleeper.done());
    CHECK(sleeper->code() == copool::operation_aborted());
    if (round % 2 == 0) {
      conn.release();
      conn = co_await pool->acquire("db");
    }
    CHECK_VALUE(conn.query("SELECT 1 FROM pg_sleep(0.03)"), 1);
  }
  CHECK(stats().created == 1);
}

POOL_TEST("a deadline holds per call and as the base's default") {
  base.query_timeout = 50ms;
  start();
  auto conn = co_await pool->acquire("db");
  CHECK_FAILS(conn.query(long_sleep), errc::query_timeout);
  UNTIL(db.backends(sleeping) == 0);
  CHECK_VALUE(conn.query(copool::sql{"SELECT 1 FROM pg_sleep(0.1)"}.timeout(0ms)), 1);
  CHECK_VALUE(conn.query(copool::sql{"SELECT 1 FROM pg_sleep(0.1)"}.timeout(1min)), 1);
  CHECK_FAILS(conn.run(copool::pipeline{}
                           .add(copool::sql{"SELECT 1"}.timeout(1h))
                           .add(copool::sql{long_sleep}.timeout(9ms))),
              errc::query_timeout);
  CHECK_FAILS(conn.script(long_sleep), errc::query_timeout);
  co_await conn.query(copool::sql{"SELECT 1"}.timeout(0ms));
  auto rows = co_await conn.stream(long_sleep);
  CHECK_FAILS(rows.next(), errc::query_timeout);
  CHECK_VALUE(conn.query(copool::sql{"SELECT 1"}.timeout(0ms)), 1);
  CHECK(stats().created == 1);
}

POOL_TEST("a statement that was given up cannot commit with its transaction") {
  db->run("CREATE TABLE item (id int)");
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  wire->hold_replies(true);
  CHECK_FAILS(open.query(copool::sql{"INSERT INTO item VALUES (1)"}.timeout(5ms)),
              errc::query_timeout);
  wire->hold_replies(false);
  CHECK_FAILS(open.commit(), "25P02");
  CHECK(count("item") == 0);
}

POOL_TEST("the slot comes back even if the cancel request is swallowed") {
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  wire->admit(support::proxy::admission::swallow);
  CHECK_FAILS(conn.query(copool::sql{long_sleep}.timeout(10ms)), errc::query_timeout);
  conn.release();
  CHECK(stats().in_use == 0);
  UNTIL(wire->connections_seen() == 2);
  wire->admit(support::proxy::admission::forward);
  co_await expect_full_capacity();
  CHECK(stats().closed == 1);
  UNTIL(db.backends(sleeping) == 0);
  wire->cut_open();
}

POOL_TEST("cancelling at every suspension point of a transaction leaves nothing behind") {
  db->run("CREATE TABLE item (id int)");
  start();
  const auto work = [&](int id) -> task {
    auto conn = co_await pool->acquire("db", {.settings = {{"app.id", "set"}}});
    auto open = co_await conn.begin();
    co_await open.query("SELECT pg_advisory_lock(1)");
    auto inner = co_await open.savepoint();
    auto input = co_await inner.copy_in("COPY item FROM STDIN");
    co_await input.write(std::to_string(id) + '\n');
    co_await input.finish();
    co_await inner.commit();
    auto rows = co_await open.stream("SELECT generate_series(1, 3)");
    while (co_await rows.next()) {
    }
    co_await open.script("SELECT 1; SELECT 2");
    co_await open.commit("INSERT INTO item VALUES ($1)", id);
  };
  for (int steps = 0;; ++steps) {
    asio::io_context stepped;
    support::job<void> attempt{stepped, work(steps)};
    for (int step = 0; step < steps; ++step) stepped.run_one();
    const bool was_in_time = !attempt.done();
    attempt.cancel();
    stepped.run();
    CHECK((attempt->has_value() || attempt->code() == copool::operation_aborted()));

    auto conn = co_await pool->acquire("db");
    co_await conn.query("INSERT INTO item VALUES (-1)");
    CHECK(count("item WHERE id = -1") == steps + 1);
    CHECK(count("pg_locks WHERE locktype = 'advisory' AND pid IN (SELECT pid FROM pg_stat_activity "
                "WHERE datname = current_database())") == 0);
    const std::int64_t stored = count("item WHERE id = " + std::to_string(steps));
    CHECK((stored == 2 || (stored == 0 && !attempt->has_value())));
    if (!was_in_time) break;
  }
  CHECK(stats().created == 1);
  co_await all_events();
  CHECK(events.count(event_kind::open_transaction) + events.count(event_kind::query_leak) == 0);
}

POOL_TEST("a commit that passes its deadline does not pass for a failure") {
  db->run("CREATE TABLE item (id int)");
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  const auto hasty = copool::sql{std::string{"INSERT INTO item "} + "VALUES (1)"}.timeout(5ms);
  auto open = co_await conn.begin();
  auto inner = co_await open.savepoint();
  wire->hold_replies(true);
  CHECK_FAILS(inner.commit(hasty), errc::query_timeout);
  wire->hold_replies(false);
  CHECK_FAILS(open.commit(), "25P02");
  CHECK(count("item") == 0);
  open = co_await conn.begin();
  wire->hold_replies(true);
  CHECK_FAILS(open.commit(hasty), errc::outcome_unknown);
  wire->hold_replies(false);
}
