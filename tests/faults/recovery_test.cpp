// The server's faults, each on a server of the test's own.

#include "faults/resources.hpp"
#include "support/fixture.hpp"

#include <copool/testing.hpp>

#include <netinet/in.h>
#include <netinet/tcp.h>

namespace {

using copool::testing::server;
using copool::testing::stop_mode;

constexpr const char* others_on_server =
    " FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";

task outlast_outage(support::fixture& test, server& own, std::string cause) {
  using clock = std::chrono::steady_clock;
  test.start();
  co_await test.expect_full_capacity();
  const std::ptrdiff_t descriptors = faults::open_descriptors();
  const clock::time_point stopped = clock::now();
  own.stop();
  UNTIL(test.stats().open == 0);
  std::vector<support::job<void>> patient;
  while (patient.size() < 5) patient.push_back(test.spawn(test.use_at_once(1)));

  UNTIL(test.stats().errors > 10);
  const copool::acquire_options hasty{.timeout = 20ms};
  const copool::error of_lease = co_await failure_of(test.pool->acquire("db", hasty));
  const copool::error of_shared =
      co_await failure_of(test.pool->shared("db", hasty).query("SELECT 1"));
  CHECK(of_lease.code() == errc::acquire_timeout);
  CHECK(of_shared.code() == errc::acquire_timeout);
  CHECK_THAT(of_lease.what(), Contains(cause));
  CHECK_THAT(of_shared.what(), Contains(cause));
  // After a few short pauses, each is at least 125 ms.
  const std::uint64_t attempts = test.stats().errors;
  CHECK(std::cmp_less_equal(attempts, 10 + ((clock::now() - stopped) / 125ms)));
  CHECK(faults::open_descriptors() <= descriptors);

  own.start();
  UNTIL(std::ranges::all_of(patient, &support::job<void>::done));
  for (auto& each : patient) CHECK(each->has_value());
  co_await test.expect_full_capacity();
  CHECK(faults::open_descriptors() == descriptors);
}

}  // namespace

POOL_TEST("after a restart or a crash or a termination no request meets a stale connection") {
  server own;
  const std::vector<std::function<void()>> troubles{
      [&] { own.restart(); }, [&] { own.restart(stop_mode::immediate); },
      [&] {
        own.crash();
        own.start();
      },
      [&] {
        support::observer{own.conninfo()}.run(
            std::string{"SELECT pg_terminate_backend(pid, 30000)"} + others_on_server);
      }};
  base.conninfo = own.conninfo();
  base.size = 3;
  start();
  co_await pool->shared("db").query("CREATE TABLE item ()");
  auto news = co_await pool->listen("db", "news");
  int written = 0;
  for (const auto& trouble : troubles) {
    CAPTURE(written);
    co_await use_at_once(3);
    auto unused = co_await pool->acquire("db");
    co_await pool->shared("db").query("INSERT INTO item DEFAULT VALUES");
    ++written;
    trouble();
    CHECK_VALUE(pool->shared("db").query("SELECT count(*) FROM item"), written);
    CHECK_VALUE(unused.query("SELECT count(*) FROM item"), written);
    unused.release();
    co_await expect_full_capacity();
    const copool::notification next = co_await news.next();
    CHECK(next.missed);
  }
}

// The backend has said farewell by then, but its socket is open until its process has ended.
POOL_TEST("a request succeeds the moment a terminated backend has left pg_stat_activity") {
  start();
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    co_await use_at_once(1);
    if (round % 8 < 2) UNTIL(db.backends("state = 'idle'") == 1);  // Its reset is complete.
    db.terminate_backends();
    while (db.backends() > 0) {
    }
    copool::expected<copool::result> outcome;
    if (round % 2 == 0) {
      outcome = co_await pool->shared("db").query<copool::nothrow>("SELECT 1");
    } else {
      auto conn = co_await pool->acquire("db");
      outcome = co_await conn.query<copool::nothrow>("SELECT 1");
    }
    CHECK(outcome.code() == std::error_code{});
  }
}

// This caller doesn't suspend between its statements, so they go out on the same lease.
POOL_TEST("a shared statement succeeds when the backend of the one before has just ended") {
  start();
  for (int round = 0; round < 40; ++round) {
    CAPTURE(round);
    CHECK_VALUE(pool->shared("db").query("SELECT $1::int", round), round);
    db.terminate_backends();
    while (db.backends() > 0) {
    }
  }
}

POOL_TEST("while the server is stopped errors name the cause and retries back off") {
  server own{{.unix_socket = true}};
  base.size = 2;
  base.conninfo = own.conninfo();
  co_await outlast_outage(*this, own, "Connection refused");
  base.conninfo += " host=" + own.socket_directory().string();
  co_await outlast_outage(*this, own, "No such file or directory");
}

POOL_TEST("a frozen server fails its own callers at their deadlines and holds up no other base") {
  server own;
  config.bases.push_back(
      {.name = "frozen", .conninfo = own.conninfo(), .size = 40, .acquire_timeout = 1h});
  base.max_lifetime = 1ms;  // So that it needs the threads that connect and close.
  start();
  auto querying = co_await pool->acquire("frozen");
  auto stuck = co_await pool->acquire("frozen");
  own.freeze();
  CHECK_FAILS(querying.query(copool::sql{"SELECT 1"}.timeout(20ms)), errc::query_timeout);
  querying.release();
  std::vector<support::job<copool::result>> patient;
  while (patient.size() < 30) patient.push_back(spawn(pool->shared("frozen").query("SHOW port")));
  CHECK_FAILS(pool->acquire("frozen", {.timeout = 20ms}), errc::acquire_timeout);
  while (stats().created < 10) co_await use_at_once(1);
  CHECK(std::ranges::none_of(patient, &support::job<copool::result>::done));

  own.thaw();
  UNTIL(std::ranges::all_of(patient, &support::job<copool::result>::done));
  for (auto& each : patient) CHECK(each->has_value());

  own.freeze();
  auto unanswered = spawn(stuck.query("SELECT 1"));
  co_await pool->close(10ms);
  UNTIL(unanswered.done());
  CHECK(unanswered->code() == errc::outcome_unknown);
  pool.reset();
}

POOL_TEST("a refused connect shows the password in no error or event") {
  server own;
  own.stop();
  base.conninfo =
      "postgresql://postgres:MARKER%25%23%40%27%22@127.0.0.1:" + std::to_string(own.port());
  start();
  UNTIL(!pool->try_acquire("db") && stats().errors > 0);
  const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 1ms}));
  const std::string log = co_await all_events();
  CHECK_THAT(failure.what(), Contains("refused") && !Contains("MARKER"));
  CHECK_THAT(log, Contains("refused") && !Contains("MARKER"));
}

POOL_TEST("the kernel is set to give up on a vanished host within a minute") {
  start();
  auto conn = co_await pool->acquire("db");
  const int socket = PQsocket(co_await conn.native_handle());
  const auto option = [&](int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    REQUIRE(::getsockopt(socket, level, name, &value, &size) == 0);
    return value;
  };
  CHECK(option(SOL_SOCKET, SO_KEEPALIVE) == 1);
  CHECK(option(IPPROTO_TCP, TCP_KEEPIDLE) +
            (option(IPPROTO_TCP, TCP_KEEPINTVL) * option(IPPROTO_TCP, TCP_KEEPCNT)) ==
        60);
  CHECK(option(IPPROTO_TCP, TCP_USER_TIMEOUT) == 60'000);
}

POOL_TEST("a cancelled wait for synchronous replication is outcome_unknown by every path") {
  const server own{
      {.settings = {{"synchronous_standby_names", "absent"}, {"synchronous_commit", "local"}}}};
  support::observer admin{own.conninfo()};
  admin.run("CREATE TABLE item (id int)");
  base.conninfo = own.conninfo();
  base.settings["synchronous_commit"] = "on";
  start();
  const auto cancelled = [&]<class T>(asio::awaitable<T> write) -> asio::awaitable<void> {
    const std::int64_t before = admin.value("SELECT count(*) FROM item");
    auto waiting = spawn(std::move(write));
    UNTIL(admin
              .run(std::string{"SELECT pg_cancel_backend(pid)"} + others_on_server +
                   " AND wait_event = 'SyncRep'")
              .size() == 1);
    UNTIL(waiting.done());
    CAPTURE(before);
    CHECK(waiting->code() == errc::outcome_unknown);
    CHECK(admin.value("SELECT count(*) FROM item") == before + 1);
  };
  const std::string insert = "INSERT INTO item VALUES (1)";
  co_await cancelled(pool->shared("db").query(insert));
  co_await cancelled(pool->shared("db").query("DO $$BEGIN " + insert + "; END$$"));
  auto conn = co_await pool->acquire("db");
  co_await cancelled(conn.query(insert));
  co_await cancelled(conn.script(insert));
  auto input = co_await conn.copy_in("COPY item FROM STDIN");
  co_await input.write("1\n");
  co_await cancelled(input.finish());
  auto open = co_await conn.begin();
  co_await cancelled(open.commit(insert));
  CHECK_FAILS(open.rollback(), errc::detached);
  conn.release();

  // Here the pool cancels it, for holding up its batch.
  auto ahead = spawn(pool->shared("db").query("INSERT INTO item VALUES (2)"));
  auto behind = spawn(pool->shared("db").read("SELECT 1"));
  UNTIL(ahead.done() && behind.done());
  CHECK(ahead->code() == errc::outcome_unknown);
  CHECK(behind->has_value());
  CHECK(admin.value("SELECT count(*) FROM item WHERE id = 2") == 1);
}
