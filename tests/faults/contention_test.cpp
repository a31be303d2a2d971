#include "faults/scenarios.hpp"

#include <atomic>
#include <ctime>
#include <map>
#include <random>

namespace {

template <class T>
task until_all_done(std::vector<support::job<T>>& jobs) {
  UNTIL(std::ranges::all_of(jobs, &support::job<T>::done));
}

// Runs `count` of them beside one another on the test's loop, and rethrows the first failure.
task all_at_once(support::fixture& test, int count, std::function<task(int)> work) {
  std::vector<support::job<void>> jobs;
  jobs.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) jobs.push_back(test.spawn(work(number)));
  co_await until_all_done(jobs);
  for (auto& each : jobs) each->value();
}

}  // namespace

POOL_TEST("time-outs at every point of a slow connect lose no slot and leave no backend") {
  base.size = 3;
  base.max_lifetime = 10ms;
  start_behind_proxy();
  wire->delay_replies(2ms);
  std::uint64_t rounds = 0;
  std::uint64_t late = 0;
  const auto ask = [&](int /*number*/) -> task {
    while (rounds < 3000 || stats().created < 30) {
      const std::chrono::milliseconds timeout{rounds++ % 30};
      const auto conn = co_await pool->acquire<copool::nothrow>("db", {.timeout = timeout});
      late += conn.code() == errc::acquire_timeout ? 1U : 0U;
      if (!conn) continue;
      co_await support::sleep(base.max_lifetime);
    }
  };
  co_await all_at_once(*this, 40, ask);
  CHECK(late > 0);
  CHECK(stats().timeouts == late);
  co_await expect_full_capacity();
  UNTIL(stats().open == 0 && db.backends() == 0);
}

POOL_TEST("each of 100000 acquires has one outcome when returns meet deadlines") {
  start();
  co_await use_at_once(1);
  std::atomic<int> holders = 0;
  std::atomic<std::uint64_t> served = 0;
  std::atomic<std::uint64_t> late = 0;
  support::run_on_threads(4, 100, [&](int /*number*/) -> task {
    for (int round = 0; round < 250; ++round) {
      const auto deadline = std::chrono::steady_clock::now() + 1ms;
      const auto conn = co_await pool->acquire<copool::nothrow>("db", {.timeout = 1ms});
      ++(conn ? served : late);
      if (!conn) continue;
      if (++holders != 1) throw std::logic_error{"two hold one connection"};
      // The next in line asked at about the same time.
      asio::steady_timer timer{co_await asio::this_coro::executor, deadline};
      co_await timer.async_wait(asio::use_awaitable);
      --holders;
    }
  });
  CHECK(late > 0);
  CHECK(served > 0);
  CHECK(stats().timeouts == late);
  CHECK(stats().waiting == 0);
  co_await expect_full_capacity();
  CHECK(stats().created == 1);
}

POOL_TEST("callers that ask again at once starve nobody") {
  base.size = 10;
  start();
  co_await use_at_once(base.size);
  int arrivals = 0;
  std::vector<int> grants;
  const auto loop = [&](int /*number*/) -> task {
    for (int round = 0; round < 4; ++round) {
      const int arrival = arrivals++;
      const auto conn = co_await pool->acquire("db");
      grants.push_back(arrival);
      co_await support::sleep(10ms);
    }
  };
  co_await all_at_once(*this, 100, loop);
  CHECK(grants.size() == 400);
  CHECK(std::ranges::is_sorted(grants));
}

POOL_TEST("holders that ask again time out with an error that names them") {
  base.size = 3;
  start();
  std::size_t holding = 0;
  std::size_t failed = 0;
  const auto nest = [&](int /*number*/) -> task {
    const auto outer = co_await pool->acquire("db", {.label = "outer"});
    ++holding;
    UNTIL(holding == base.size);
    const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 20ms}));
    CHECK(failure.code() == errc::acquire_timeout);
    CHECK_THAT(failure.what(), Contains("\"outer\" (3"));
    ++failed;
    UNTIL(failed == base.size);
  };
  co_await all_at_once(*this, 3, nest);
  co_await expect_full_capacity();
}

POOL_TEST("connections that are always busy all retire and none early or while held") {
  using clock = std::chrono::steady_clock;
  base.size = 20;
  base.max_lifetime = 1s;
  const clock::time_point began = clock::now();
  start();
  const auto stay_busy = [&](int /*number*/) -> task {
    while (stats().evicted < base.size) {
      auto conn = co_await pool->acquire("db");
      const std::int64_t backend = co_await value_of(conn.query("SELECT pg_backend_pid()"));
      co_await support::sleep(20ms);
      CHECK_VALUE(conn.query("SELECT pg_backend_pid()"), backend);
      if (stats().evicted > 0) CHECK(clock::now() - began >= 900ms);
    }
  };
  co_await all_at_once(*this, 25, stay_busy);
  CHECK(stats().errors == 0);
}

POOL_TEST("statements on silent connections fail at their deadline and the pool fills again") {
  base.size = 3;
  base.query_timeout = 20s;
  start_behind_proxy();
  co_await use_at_once(base.size);
  wire->swallow_open();
  const auto hasty = copool::sql{"SELECT 1"}.timeout(50ms);
  auto querying = co_await pool->acquire("db");
  auto copying = co_await pool->acquire("db");
  CHECK_FAILS(pool->shared("db").read(hasty), errc::query_timeout);
  CHECK_FAILS(querying.query(hasty), errc::query_timeout);
  CHECK_FAILS(copying.copy_out(copool::sql{"COPY (SELECT 1) TO STDOUT"}.timeout(50ms)),
              errc::query_timeout);
  querying.release();
  copying.release();
  co_await expect_full_capacity();
  CHECK(stats().closed == 3);
}

POOL_TEST("a connection that went silent during its reset fails one holder and no more") {
  base.query_timeout = 20s;
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("SELECT 1");
  wire->delay_replies(1h);
  conn.release();
  UNTIL(db.backends("state = 'idle' AND query = 'COMMIT'") == 1);
  conn = co_await pool->acquire("db");
  CHECK_FAILS(conn.query(copool::sql{"SELECT 1"}.timeout(50ms)), errc::query_timeout);
  wire->delay_replies(0ms);
  conn.release();
  co_await expect_full_capacity();
}

POOL_TEST("transactions rolled back at every depth of shared inserts undo none of them") {
  faults::ledger told{db};
  start();
  for (int depth = 0; depth < 24; ++depth) {
    const auto write = [&](int number) -> task {
      const int id = told.new_id();
      if (number == depth) {
        auto conn = co_await pool->acquire("db");
        auto open = co_await conn.begin();
        co_await open.query("INSERT INTO item VALUES ($1)", id);
        if (depth % 2 == 0) co_await open.rollback();
      } else {
        co_await pool->shared("db").query("INSERT INTO item VALUES ($1)", id);
      }
      told.note(id, number == depth ? 0 : 1, {}, "depth " + std::to_string(depth));
    };
    co_await all_at_once(*this, 24, write);
  }
  pool.reset();
  told.audit();
}

POOL_TEST("when a backend dies under 100 shared writes none is replayed") {
  faults::ledger told{db};
  start();
  int unknown = 0;
  const auto write = [&](int number) -> task {
    const int id = told.new_id();
    const auto outcome = co_await pool->shared("db").query<copool::nothrow>(
        "INSERT INTO item SELECT $1 WHERE CASE WHEN $2 THEN pg_terminate_backend(pg_backend_pid()) "
        "AND pg_sleep(600) IS NULL ELSE true END",
        id, number == 50);
    CHECK((outcome || outcome.code() == errc::outcome_unknown));
    unknown += outcome ? 0 : 1;
    told.note(id, 1, outcome.code(), "write " + std::to_string(number));
  };
  co_await all_at_once(*this, 100, write);
  CHECK(unknown > 0);
  co_await expect_full_capacity();
  CHECK(stats().created == 2);  // A replay would have ended another.
  pool.reset();
  told.audit();
}

POOL_TEST("close ends cancelled and waiting and connecting callers and leaves no backend") {
  base.size = 2;
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  auto sleeper = spawn(conn.query("SELECT pg_sleep(600)"));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  wire->admit(support::proxy::admission::swallow);
  std::vector<support::job<copool::lease>> waiters;
  while (waiters.size() < 4) waiters.push_back(spawn(pool->acquire("db")));
  auto queued = spawn(pool->shared("db").query("SELECT 1"));
  UNTIL(stats().waiting == 5 && wire->connections_seen() == 2);
  wire->admit(support::proxy::admission::forward);
  sleeper.cancel();
  waiters.back().cancel();
  UNTIL(sleeper.done());

  auto closing = spawn(pool->close(1h));
  co_await until_all_done(waiters);
  conn.release();
  UNTIL(closing.done() && queued.done() && db.backends() == 0);
  CHECK(waiters.back()->code() == copool::operation_aborted());
  CHECK(waiters.front()->code() == errc::pool_closed);
  CHECK(queued->code() == errc::pool_closed);
}

POOL_TEST("a stream that is cut off after it could commit is outcome_unknown") {
  const faults::ledger table{db};
  start();
  auto conn = co_await pool->acquire("db");
  auto rows = co_await conn.stream("INSERT INTO item VALUES (1) RETURNING id");
  UNTIL(count("item") == 1);
  co_await pool->close(0s);
  CHECK_FAILS(rows.next(), errc::outcome_unknown);
}

POOL_TEST("listen succeeds though its connection is retired while it subscribes") {
  start_behind_proxy();
  wire->delay_replies(50ms);
  auto subscribing = spawn(pool->listen("db", "news"));
  UNTIL(db.backends("query LIKE 'LISTEN%'") == 1);
  pool->retire_connections("db");
  UNTIL(subscribing.done());
  CHECK(subscribing->code() == std::error_code{});
}

POOL_TEST("an endless COPY or stream that is given up leaves nothing spinning") {
  const std::string endless = "SELECT generate_series(1, 1000000000000), repeat('x', 1000)";
  start();
  auto conn = co_await pool->acquire("db");
  auto output = co_await conn.copy_out("COPY (" + endless + ") TO STDOUT");
  co_await output.read();
  conn.release();
  conn = co_await pool->acquire("db");
  auto rows = co_await conn.stream(endless);
  co_await rows.next();
  conn.release();
  co_await expect_full_capacity();

  const std::clock_t before = std::clock();
  co_await support::sleep(400ms);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 20);
  UNTIL(db.backends("state = 'active'") == 0);
}
