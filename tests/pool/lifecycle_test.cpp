#include "support/fixture.hpp"

#include <liburing.h>
#include <sys/wait.h>

#include <future>
#include <thread>

namespace {

bool system_has_io_uring() {
  io_uring ring{};
  if (io_uring_queue_init(1, &ring, 0) != 0) return false;
  io_uring_queue_exit(&ring);
  return true;
}

}  // namespace

POOL_TEST("both timer sources drive sweeps and time-outs and lifetimes") {
  using copool::timer_source;
  for (const timer_source source : {timer_source::io_uring, timer_source::asio}) {
    config.timers = source;
    config.sweep_interval = 20ms;
    base.size = 3;
    base.min_size = 1;
    base.idle_timeout = 0ms;
    base.max_lifetime = 500ms;
    start();
    CHECK(pool->timers() == (system_has_io_uring() ? source : timer_source::asio));
    std::vector<copool::lease> held;
    while (held.size() < 3) held.push_back(co_await pool->acquire("db"));
    CHECK_FAILS(pool->acquire("db", {.timeout = 50ms}), errc::acquire_timeout);
    CHECK(stats().closed == 0);
    held.clear();
    UNTIL(stats().evicted >= 2 && stats().open == 1);
    UNTIL(stats().created >= 4 && stats().open == 1);
  }
}

POOL_TEST("a connection past its lifetime is closed on return and never while held") {
  base.max_lifetime = 30ms;
  start();
  auto conn = co_await pool->acquire("db");
  const std::int64_t pid = co_await value_of(conn.query("SELECT pg_backend_pid()"));
  co_await support::sleep(3 * base.max_lifetime);
  CHECK_VALUE(conn.query("SELECT pg_backend_pid()"), pid);
  conn.release();
  UNTIL(stats().evicted > 0);
  conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT pg_backend_pid() <> $1", pid), true);
}

POOL_TEST("an idle connection is pinged before it is handed out") {
  base.ping_after = 0ms;
  start();
  for (int i = 0; i < 4; ++i) co_await use_at_once(1);
  CHECK(stats().validated == 3);
  CHECK(stats().created == 1);
}

POOL_TEST("ready waits for min_size and the warm-up of every base") {
  db->run("CREATE TABLE warmed (pid int)");
  config.bases.push_back({.name = "lazy", .conninfo = db.conninfo()});
  config.bases.push_back({.name = "unpooled", .conninfo = db.conninfo(), .size = 0});
  base.size = 4;
  base.min_size = 3;
  base.warm_up.emplace_back("INSERT INTO warmed VALUES (pg_backend_pid())");
  base.warm_up.emplace_back("SET work_mem = '77MB'; SELECT 1");
  start();
  co_await pool->ready(30s);
  CHECK(stats().open == 3);
  CHECK(count("warmed") == 3);
  CHECK(pool->stats("lazy").open == 1);
  CHECK(pool->stats("unpooled").created == 1);
  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT current_setting('work_mem') <> '77MB'"), true);
  CHECK(stats().peak == 1);
}

POOL_TEST("ready gives the cause for each base that is not") {
  config.bases.push_back({.name = "misnamed", .conninfo = db.conninfo() + " dbname=missing"});
  config.bases.push_back({.name = "fine", .conninfo = db.conninfo()});
  start_behind_proxy();
  wire->admit(support::proxy::admission::refuse);
  const copool::error failure = co_await failure_of(pool->ready(1s));
  CHECK(failure.code() == errc::connect_failed);
  CHECK_THAT(failure.what(), Contains("\"misnamed\"") && Contains("3D000") && Contains("\"db\"") &&
                                 !Contains("\"fine\""));
  wire->admit(support::proxy::admission::forward);
  CHECK_FAILS(pool->ready(1h), errc::connect_failed);
}

POOL_TEST("close fails the waiters and lets leases finish") {
  start();
  auto held = co_await pool->acquire("db");
  auto waiter = spawn(pool->acquire("db"));
  UNTIL(stats().waiting == 1);
  auto closing = spawn(pool->close(1h));
  UNTIL(waiter.done());
  CHECK(waiter->code() == errc::pool_closed);
  CHECK_FAILS(pool->acquire("db"), errc::pool_closed);
  CHECK_FAILS(pool->dedicated("db"), errc::pool_closed);
  CHECK_FAILS(pool->ready(1s), errc::pool_closed);
  co_await held.query("BEGIN");
  CHECK_FALSE(closing.done());
  held.release();
  UNTIL(closing.done());
  CHECK(db.backends() == 0);
  CHECK(events.count(event_kind::open_transaction) == 1);
  CHECK_FALSE(pool->try_acquire("db"));
  co_await pool->close();
}

POOL_TEST("close cuts off what outlasts its grace") {
  base.size = 2;
  start();
  auto idle = co_await pool->acquire("db");
  auto busy = co_await pool->acquire("db");
  auto sleeper = spawn(busy.query("SELECT pg_sleep(600)"));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  co_await pool->close(20ms);
  UNTIL(sleeper.done() && db.backends() == 0);
  CHECK(sleeper->code() == errc::outcome_unknown);
  CHECK_FAILS(idle.query("SELECT 1"), errc::pool_closed);
  CHECK(stats().open == 0);
}

POOL_TEST("close does not wait for a silent server") {
  start_behind_proxy();
  wire->admit(support::proxy::admission::swallow);
  auto connecting = spawn(pool->acquire("db", {.timeout = 1h}));
  UNTIL(wire->connections_seen() == 1);
  co_await pool->close(1h);
  UNTIL(connecting.done());
  CHECK(connecting->code() == errc::pool_closed);
}

POOL_TEST("leases and transactions and results and waiters outlive their pool") {
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  const copool::result rows = co_await open.query("SELECT 'kept'");
  auto waiter = spawn(pool->acquire("db"));
  UNTIL(stats().waiting == 1);
  pool.reset();
  waiter.cancel();
  CHECK_FAILS(open.commit(), errc::pool_closed);
  conn.release();
  CHECK_FAILS(open.commit(), errc::detached);
  UNTIL(waiter.done() && db.backends() == 0);
  CHECK(waiter->code() == errc::pool_closed);
  CHECK(rows.value<std::string>() == "kept");
}

POOL_TEST("an event loop can be destroyed with holders and waiters and statements on it") {
  base.size = 3;
  start();
  const auto sleep_on_server = [&](bool with_deadline) -> task {
    auto conn = co_await pool->acquire("db");
    auto open = co_await conn.begin();
    co_await open.query(copool::sql{"SELECT pg_sleep(600)"}.timeout(with_deadline ? 1h : 0h));
  };
  for (int round = 0; round < 2; ++round) {
    auto doomed = std::make_unique<asio::io_context>();
    for (int i = 0; i < 8; ++i) {
      const asio::any_io_executor plain = doomed->get_executor();
      asio::co_spawn(round == 0 ? plain : asio::make_strand(*doomed), sleep_on_server(i % 2 == 0),
                     asio::detached);
    }
    UNTIL(doomed->poll(), stats().waiting == 5 && db.backends("wait_event = 'PgSleep'") == 3);
    doomed.reset();
    CHECK(stats().waiting == 0);
    co_await expect_full_capacity();
    CHECK(db.backends("wait_event = 'PgSleep'") == 0);
  }
}

POOL_TEST("an on_event that throws or stalls delays no request and its losses are counted") {
  std::promise<void> unstall;
  config.on_event = [&, stall = unstall.get_future().share(),
                     requests = std::this_thread::get_id()](const copool::event& happened) {
    stall.wait();
    if (std::this_thread::get_id() != requests) events.add(happened);
    if (happened.kind == event_kind::events_dropped) throw std::runtime_error{"ignored"};
  };
  start();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("DO $$BEGIN FOR i IN 1..10100 LOOP RAISE NOTICE 'n'; END LOOP; END$$");
  conn.release();
  unstall.set_value();
  UNTIL(events.count(event_kind::notice) == 10'000);
  REQUIRE(events.count(event_kind::events_dropped) == 1);
  CHECK_THAT(events.of(event_kind::events_dropped)[0].message, Catch::StartsWith("100 events"));
}

POOL_TEST("a forked child is refused and leaves the parent's sessions alone") {
  base.size = 3;
  start();
  co_await use_at_once(2);
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.query("SET work_mem = '77MB'");
  UNTIL(db.backends("state = 'idle'") == 1);
  const pid_t child = ::fork();
  if (child == 0) {
    asio::io_context own;
    support::job<copool::lease> refused{own, pool->acquire("db")};
    support::job<void> inherited{own, open.commit()};
    own.run();
    const bool was_told =
        refused->code() == errc::pool_closed && inherited->code() == errc::pool_closed &&
        std::string_view{refused->error().what()}.find("fork") != std::string_view::npos;
    open = {};
    conn.release();
    pool.reset();
    ::_exit(was_told ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK_VALUE(open.commit("SHOW work_mem"), "77MB");
  conn.release();
  co_await expect_full_capacity();
  CHECK(stats().created == 3);
}
