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
