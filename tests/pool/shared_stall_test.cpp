#include "support/fixture.hpp"

namespace {

// Waits for as long as the test's own session holds that lock.
constexpr const char* wait_for_lock = "SELECT 1 FROM pg_advisory_xact_lock_shared($1)";

}  // namespace

POOL_TEST("what a caller sends next does not wait for the rest of its last batch") {
  base.size = 2;
  start();
  co_await use_at_once(2);
  db->run("SELECT pg_advisory_lock(1)");
  const copool::shared_base shared = pool->shared("db");
  const auto twice = [&]() -> task {
    co_await shared.query("SELECT 1");
    co_await shared.query("SELECT 2");
  };
  auto quick = spawn(twice());
  auto failing = spawn(shared.query("SELECT 1 / 0"));
  auto blocked = spawn(shared.query(wait_for_lock, 1));
  UNTIL(quick.done() && failing.done());
  db->run("SELECT pg_advisory_unlock(1)");
  UNTIL(blocked.done());
  CHECK(quick->has_value());
  CHECK(blocked->has_value());
}

POOL_TEST("stalled shared statements wait neither for each other nor ahead of quick ones") {
  base.size = 2;
  start();
  db->run("SELECT pg_advisory_lock(1), pg_advisory_lock(2)");
  const copool::shared_base shared = pool->shared("db");
  auto first = spawn(shared.query(wait_for_lock, 1));
  auto second = spawn(shared.query(wait_for_lock, 2));
  auto quick = spawn(shared.query(wait_for_lock, 3));
  UNTIL(quick.done());
  db->run("SELECT pg_advisory_unlock(1)");
  UNTIL(first.done());
  db->run("SELECT pg_advisory_unlock(2)");
  UNTIL(second.done());
  CHECK((quick->has_value() && first->has_value() && second->has_value()));
}

POOL_TEST("shared statements that run alone are bounded too") {
  base.max_shared_queue = 1;
  start();
  auto held = co_await pool->acquire("db");
  auto first = spawn(pool->shared("db").query("ANALYZE pg_am"));
  UNTIL(stats().waiting == 1);
  CHECK_FAILS(pool->shared("db").query("ANALYZE pg_am"), errc::queue_full);
  held.release();
  UNTIL(first.done());
  CHECK(first->has_value());
}

POOL_TEST("a pool can be destroyed at any point of a stalled batch") {
  db->run("SELECT pg_advisory_lock(1)");
  for (std::size_t steps = 1; steps < 120; steps += 7) {
    start();
    asio::io_context stepped;
    int answered = 0;
    for (const char* sql :
         {wait_for_lock, "SELECT $1", "SELECT 2 FROM pg_advisory_xact_lock_shared($1)"}) {
      asio::co_spawn(
          asio::make_strand(stepped), pool->shared("db").read<copool::nothrow>(sql, 1),
          [&](const std::exception_ptr&, const copool::expected<copool::result>&) { ++answered; });
    }
    stepped.poll();
    for (std::size_t step = 0; step < steps && stepped.run_one_for(100ms) > 0;) ++step;
    pool.reset();
    stepped.run();
    CHECK(answered == 3);
  }
  co_return;
}

POOL_TEST("a shared statement's deadline holds while it waits to run again") {
  start_behind_proxy();
  db->run("SELECT pg_advisory_lock(1)");
  const copool::shared_base shared = pool->shared("db");
  co_await shared.read("SELECT 1");
  auto stalled = spawn(shared.query(copool::sql{wait_for_lock}.timeout(300ms), 1));
  auto quick = spawn(shared.query("SELECT 1"));
  UNTIL(db.backends("wait_event = 'advisory'") == 1 || quick.done());
  auto rival = spawn(pool->acquire("db"));
  UNTIL(stalled.done() && rival.done());
  CHECK(stalled->code() == errc::query_timeout);
  (*rival)->release();

  auto lost = spawn(shared.read(copool::sql{"SELECT pg_sleep(600)"}.timeout(500ms)));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1 || lost.done());
  wire->admit(support::proxy::admission::refuse);
  db.terminate_backends();
  UNTIL(lost.done());
  CHECK(lost->code() == errc::query_timeout);
}

POOL_TEST("a shared read is retried though it had run for longer than it may queue") {
  base.size = 2;
  start();
  co_await use_at_once(2);
  db->run("SELECT pg_advisory_lock(1)");
  const copool::shared_base shared = pool->shared("db", {.timeout = 1s});
  auto waiting = spawn(shared.read(wait_for_lock, 1));
  UNTIL(db.backends("wait_event = 'advisory' AND now() - query_start > '1.1s'") == 1);
  db.terminate_backends();
  db->run("SELECT pg_advisory_unlock(1)");
  UNTIL(waiting.done());
  CHECK(waiting->has_value());
}

POOL_TEST("closing gives a stalled batch its grace") {
  start();
  const copool::shared_base shared = pool->shared("db");
  co_await shared.query("SELECT 0");  // If this is slow, its like will not be batched.
  UNTIL(stats().in_use == 0);
  auto slow = spawn(shared.query("SELECT 1 FROM pg_sleep(0.2)"));
  auto quick = spawn(shared.query("SELECT 1"));
  // Turns of the loop, unlike a sleep, give the batch no time to stall first.
  for (int turn = 0; turn < 50; ++turn) co_await asio::post(io, asio::use_awaitable);
  co_await pool->close(30s);
  UNTIL(slow.done() && quick.done());
  CHECK(slow->code() == std::error_code{});
  CHECK(quick->code() == std::error_code{});
}
