#include "support/fixture.hpp"

#include <atomic>
#include <deque>
#include <set>
#include <thread>

namespace {

using support::job;
using shared_job = job<copool::result>;

bool all_done(const std::deque<shared_job>& jobs) {
  return std::ranges::all_of(jobs, &shared_job::done);
}

std::ptrdiff_t successes(std::deque<shared_job>& jobs) {
  return std::ranges::count_if(jobs, [](shared_job& each) { return each->has_value(); });
}

}  // namespace

POOL_TEST("concurrent shared statements ride one round trip with a transaction each") {
  start_behind_proxy();
  const copool::shared_base shared = pool->shared("db");
  CHECK_VALUE(shared.query("SELECT $1", 1), 1);
  const std::size_t before = wire->round_trips();
  std::deque<shared_job> jobs;
  for (int i = 0; i < 40; ++i) {
    jobs.push_back(spawn(i % 2 == 0 ? shared.query("SELECT $1, txid_current()", i)
                                    : shared.read("SELECT $1, -$1", i)));
  }
  UNTIL(all_done(jobs));
  CHECK(wire->round_trips() - before < 10);
  std::set<std::int64_t> transactions;
  for (int i = 0; i < 40; ++i) {
    const auto [token, transaction] =
        (*jobs[static_cast<std::size_t>(i)])->as<int, std::int64_t>()[0];
    CHECK(token == i);
    transactions.insert(transaction);
  }
  CHECK(transactions.size() == 40);
  UNTIL(stats().in_use == 0);
  CHECK_FAILS(pool->shared("nowhere").read("SELECT 1"), errc::unknown_base);
}

POOL_TEST("only the shared statements that break a constraint fail") {
  db->run(
      "CREATE TABLE item (id int PRIMARY KEY, late int UNIQUE DEFERRABLE INITIALLY DEFERRED); "
      "INSERT INTO item VALUES (-1, -1)");
  start();
  const copool::shared_base shared = pool->shared("db");
  CHECK_FAILS(shared.query("INSERT INTO item VALUES (-2, -1)"), "23505");
  std::deque<shared_job> jobs;
  for (int i = 0; i < 30; ++i) {
    jobs.push_back(
        spawn(shared.query("INSERT INTO item VALUES ($1, $2)", i == 7 ? -1 : i, i == 20 ? -1 : i)));
  }
  UNTIL(all_done(jobs));
  CHECK(jobs[7]->error().server().constraint == "item_pkey");
  CHECK(jobs[20]->error().server().constraint == "item_late_key");
  CHECK(successes(jobs) == 28);
  CHECK(count("item") == 29);
}

POOL_TEST("many failing shared statements do not make the rest quadratic") {
  start_behind_proxy();
  const copool::shared_base shared = pool->shared("db");
  std::deque<shared_job> jobs;
  for (int i = 0; i < 2000; ++i) jobs.push_back(spawn(shared.query("SELECT 1 / $1", i % 2)));
  UNTIL(all_done(jobs));
  CHECK(successes(jobs) == 1000);
  CHECK(wire->bytes_from(support::proxy::side::client) < std::size_t{2000} * 500);
}

POOL_TEST("a shared read writes nothing and leaves no setting") {
  db->run(
      "CREATE TABLE item (id int); CREATE FUNCTION meddle() RETURNS text LANGUAGE sql AS"
      " $$SELECT set_config('work_mem', '77MB', false)$$;"
      "CREATE FUNCTION freeze_writes() RETURNS text LANGUAGE sql AS"
      " $$SELECT set_config('transaction_read_only', 'on', true)$$");
  start();
  const copool::shared_base shared = pool->shared("db");
  CHECK_FAILS(shared.read("INSERT INTO item VALUES (1)"), "25006");
  CHECK_FAILS(shared.read("DO $$BEGIN INSERT INTO item VALUES (1); END$$"), "25006");
  std::deque<shared_job> jobs;
  jobs.push_back(spawn(shared.read("SELECT meddle()")));
  jobs.push_back(spawn(shared.read("SELECT current_setting('work_mem')")));
  jobs.push_back(spawn(shared.query("SELECT freeze_writes()")));
  jobs.push_back(spawn(shared.query("INSERT INTO item VALUES (2)")));
  UNTIL(all_done(jobs));
  CHECK(successes(jobs) == 4);
  CHECK((*jobs[1])->value<std::string>() != "77MB");
  CHECK(count("item") == 1);
  const std::string log = co_await all_events();
  CHECK(log.empty());
}

POOL_TEST("a shared statement that needs a session is refused and a utility runs alone") {
  base.reset_session = false;
  start();
  const copool::shared_base shared = pool->shared("db");
  const std::vector<std::string> refused{"BEGIN",
                                         "; commit",
                                         "/* c */ SET work_mem = '1MB'",
                                         "LISTEN news",
                                         "COPY (SELECT 1) TO STDOUT",
                                         "PREPARE p AS SELECT 1",
                                         "DECLARE c CURSOR WITH HOLD FOR SELECT 1",
                                         "CREATE TEMP TABLE t ()",
                                         "SELECT 1 AS x INTO pg_temp.t",
                                         "UPDATE pg_catalog.pg_settings SET setting = ''",
                                         "SELECT 1 INTO TEMPORARY t",
                                         "SELECT set_config('a.b', 'c', false)",
                                         "SELECT set_config('a.b', f(1, true), true AND false)",
                                         "SELECT pg_catalog.PG_ADVISORY_LOCK (1)",
                                         "SELECT \"pg_try_advisory_lock\"(1)"};
  for (const std::string& text : refused) {
    const copool::error failure = co_await failure_of(shared.query(text));
    INFO(text);
    CHECK(failure.code() == errc::bad_argument);
    CHECK_THAT(failure.what(), Contains("acquire"));
  }
  CHECK_VALUE(shared.query(
                  "SELECT set_config('a.b', concat('x', 'y'), true) FROM pg_advisory_xact_lock(1)"),
              "xy");
  CHECK_VALUE(shared.query("SELECT 'pg_advisory_lock(1)' -- set_config("), "pg_advisory_lock(1)");
  co_await shared.query("CREATE TABLE temp (id int)");
  co_await shared.query("INSERT INTO temp VALUES (1)");
  co_await shared.query("MERGE INTO temp a USING (SELECT 1) b ON true WHEN MATCHED THEN DELETE");
  co_await shared.query("VACUUM temp");
  co_await shared.query("DO $$BEGIN SET work_mem = '77MB'; COMMIT; END$$");
  CHECK_VALUE(shared.read("SELECT current_setting('work_mem') <> '77MB'"), true);
}

POOL_TEST("a blocked shared statement lets the rest of its batch through and still completes") {
  db->run(
      "CREATE TABLE counter (id int, hits int); INSERT INTO counter SELECT generate_series(0, 9), "
      "0");
  start();
  support::observer locker{db.conninfo()};
  locker.run("BEGIN; UPDATE counter SET hits = 100 WHERE id = 4");
  std::deque<shared_job> jobs;
  for (int id = 0; id < 10; ++id) {
    jobs.push_back(
        spawn(pool->shared("db").query("UPDATE counter SET hits = hits + 1 WHERE id = $1", id)));
  }
  UNTIL(std::ranges::count_if(jobs, &shared_job::done) == 9);
  CHECK_FALSE(jobs[4].done());
  locker.run("COMMIT");
  UNTIL(all_done(jobs));
  CHECK(successes(jobs) == 10);
  CHECK(db->value("SELECT sum(hits) FROM counter") == 110);
}

POOL_TEST("new shared statements go around a slow one") {
  base.max_overflow = 1;
  start();
  auto sleeper = spawn(pool->shared("db").read("SELECT pg_sleep(600)"));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  CHECK_VALUE(pool->shared("db").read("SELECT 1"), 1);
  sleeper.cancel();
  UNTIL(sleeper.done() && db.backends("wait_event = 'PgSleep'") == 0);
  CHECK(sleeper->code() == copool::operation_aborted());
}

POOL_TEST("a shared statement's deadline stops it and no other") {
  start();
  const copool::shared_base shared = pool->shared("db");
  std::deque<shared_job> jobs;
  jobs.push_back(spawn(shared.query("SELECT 1")));
  jobs.push_back(spawn(shared.query(copool::sql{"SELECT pg_sleep(600)"}.timeout(20ms))));
  jobs.push_back(spawn(shared.query(copool::sql{"SELECT pg_sleep(601)"}.timeout(300ms))));
  jobs.push_back(spawn(shared.query("SELECT 2")));
  UNTIL(all_done(jobs) && db.backends("wait_event = 'PgSleep'") == 0);
  CHECK(jobs[1]->code() == errc::query_timeout);
  CHECK(jobs[2]->code() == errc::query_timeout);
  CHECK(successes(jobs) == 2);
}

POOL_TEST("queued shared statements are bounded and obey time-outs and cancellation and closing") {
  db->run("CREATE TABLE item (id int)");
  base.max_shared_queue = 3;
  start();
  auto held = co_await pool->acquire("db", {.label = "hog"});
  const char* insert = "INSERT INTO item VALUES (1)";
  const copool::error failure =
      co_await failure_of(pool->shared("db", {.timeout = 20ms}).query(insert));
  CHECK(failure.code() == errc::acquire_timeout);
  CHECK_THAT(failure.what(), Contains("hog"));

  auto patient = spawn(pool->shared("db").query(insert));
  auto fickle = spawn(pool->shared("db").query(insert));
  UNTIL(stats().waiting == 1);
  CHECK_FAILS(pool->shared("db", {.timeout = 10ms}).query(insert), errc::acquire_timeout);
  auto last = spawn(pool->shared("db").query(insert));
  auto excess = spawn(pool->shared("db").query(insert));
  UNTIL(excess.done());
  CHECK(excess->code() == errc::queue_full);
  fickle.cancel();
  held.release();
  UNTIL(patient.done() && fickle.done() && last.done());
  CHECK(count("item") == 2);

  held = co_await pool->acquire("db");
  fickle = spawn(pool->shared("db").query(insert));
  UNTIL(stats().waiting == 1);
  fickle.cancel();
  UNTIL(stats().waiting == 0);
  patient = spawn(pool->shared("db").query(insert));
  UNTIL(stats().waiting == 1);
  co_await pool->close(0s);
  UNTIL(patient.done());
  CHECK(patient->code() == errc::pool_closed);
  CHECK_FAILS(pool->shared("db").read("SELECT 1"), errc::pool_closed);
}

POOL_TEST("after a lost connection shared reads are retried and writes are not") {
  db->run("CREATE TABLE item (id int)");
  start_behind_proxy();
  co_await pool->acquire("db");
  wire->cut_after(support::proxy::side::server, 0);
  std::deque<shared_job> writes;
  std::deque<shared_job> reads;
  for (int i = 0; i < 20; ++i) {
    writes.push_back(spawn(pool->shared("db").query("INSERT INTO item VALUES ($1)", i)));
    reads.push_back(spawn(pool->shared("db").read("SELECT $1", i)));
  }
  UNTIL(all_done(writes) && all_done(reads));
  CHECK(successes(reads) == 20);
  // Only the first batch was sent on the connection that was cut.
  const auto unknown = std::ranges::count_if(
      writes, [](shared_job& each) { return each->code() == errc::outcome_unknown; });
  CHECK(unknown > 0);
  CHECK(unknown + successes(writes) == 20);
  CHECK(count("item") == db->value("SELECT count(DISTINCT id) FROM item"));
  CHECK_FAILS(pool->shared("db").read("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(1)"),
              errc::connection_lost);
}

POOL_TEST("shared statements survive a schema change and are traced") {
  db->run("CREATE TABLE item (id int); INSERT INTO item VALUES (1)");
  std::vector<std::string> seen;
  config.on_statement = [&](const copool::statement_trace& trace) {
    seen.push_back(std::string{trace.label} + '|' + std::string{trace.session} + '|' +
                   std::string{trace.sql} + '|' + std::to_string(trace.rows));
  };
  start();
  const copool::shared_base shared = pool->shared("db", {.label = "list", .session = "7"});
  co_await shared.read("TABLE item");
  db->run("ALTER TABLE item ADD note text");
  const copool::result rows = co_await shared.read("TABLE item");
  CHECK(rows.column_count() == 2);
  CHECK(seen == std::vector<std::string>(2, "list|7|TABLE item|1"));
}

POOL_TEST("busy shared statements yield to leases and to other threads") {
  start();
  std::atomic<int> unfinished = 6;
  support::run_on_threads(3, 2, [&](int number) -> task {
    for (int round = 0; round < 20 || unfinished > 0; ++round) {
      if (number == 0 && round < 20) co_await pool->acquire("db");
      co_await pool->shared("db").read("SELECT 1");
      if (round == 19) --unfinished;
    }
  });
  CHECK(stats().timeouts == 0);
  CHECK(stats().in_use == 0);
  co_await expect_full_capacity();
}

POOL_TEST("shared statements work from strands and outlast neither their loop nor their pool") {
  base.size = 2;
  start();
  const auto echo = [&](int token) -> task {
    for (int round = 0; round < 30; ++round) {
      const copool::result rows = co_await pool->shared("db").read("SELECT $1", token);
      if (rows.value<int>() != token) throw std::logic_error{"a result reached the wrong caller"};
    }
  };
  auto loop = std::make_unique<asio::io_context>();
  std::deque<std::future<void>> done;
  for (int i = 0; i < 40; ++i) {
    const asio::any_io_executor plain = loop->get_executor();
    done.push_back(
        asio::co_spawn(i % 4 == 0 ? plain : asio::make_strand(*loop), echo(i), asio::use_future));
  }
  {
    std::vector<std::jthread> threads;
    while (threads.size() < 3) threads.emplace_back([&] { loop->run(); });
  }
  for (auto& each : done) CHECK_NOTHROW(each.get());

  loop->restart();
  for (int i = 0; i < 600; ++i)
    asio::co_spawn(*loop, pool->shared("db").query("SELECT pg_sleep(600)"), asio::detached);
  UNTIL(loop->poll(), db.backends("wait_event = 'PgSleep'") > 0);
  loop.reset();
  co_await expect_full_capacity();

  std::deque<shared_job> jobs;
  for (int i = 0; i < 600; ++i)
    jobs.push_back(spawn(pool->shared("db").read("SELECT pg_sleep(601)")));
  UNTIL(db.backends("query LIKE '%601%'") > 0);
  pool.reset();
  UNTIL(all_done(jobs));
  CHECK(std::ranges::all_of(jobs,
                            [](shared_job& each) { return each->code() == errc::pool_closed; }));
}

POOL_TEST("a shared statement's transaction mode is its own, and its defaults hold") {
  db->run("CREATE TABLE item (id int)");
  start();
  const char* mode = "SELECT current_setting('transaction_read_only')";
  const copool::shared_base shared = pool->shared("db");
  const copool::shared_base guarded =
      pool->shared("db", {.settings = {{"transaction_read_only", "on"}}});
  std::deque<shared_job> jobs;
  jobs.push_back(spawn(guarded.query(mode)));
  jobs.push_back(spawn(shared.query(mode)));
  jobs.push_back(spawn(shared.query("SELECT set_config('transaction_read_only', 'on', true)")));
  jobs.push_back(spawn(shared.query(mode)));
  UNTIL(all_done(jobs));
  std::string modes;
  for (shared_job& each : jobs) modes += (*each)->value<std::string>() + ' ';
  CHECK(modes == "on off on off ");

  const copool::shared_base by_default =
      pool->shared("db", {.settings = {{"default_transaction_read_only", "on"}}});
  CHECK_FAILS(by_default.query("INSERT INTO item VALUES (1)"), "25006");
}
