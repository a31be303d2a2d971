#include "support/fixture.hpp"

namespace {

constexpr const char* litter =
    "SET search_path = nowhere; SELECT set_config('app.tenant', '7', false);"
    "CREATE TEMP TABLE scratch (); DECLARE held CURSOR WITH HOLD FOR SELECT 1; LISTEN news;"
    "SELECT pg_advisory_lock(1), nextval('public.counter'); PREPARE mine AS SELECT 1";

constexpr const char* traces_of_litter =
    "SELECT (current_setting('search_path') = 'nowhere')::int"
    " + (coalesce(current_setting('app.tenant', true), '') <> '')::int"
    " + (SELECT count(*) FROM pg_class WHERE relname = 'scratch')"
    " + (SELECT count(*) FROM pg_cursors WHERE name = 'held')"
    " + (SELECT count(*) FROM pg_listening_channels())"
    " + (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"
    " + (SELECT count(*) FROM pg_prepared_statements WHERE name = 'mine')";

constexpr const char* advisory_locks =
    "pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE "
    "datname = current_database())";

}  // namespace

POOL_TEST("the next lease sees nothing of the last") {
  db->run("CREATE SEQUENCE counter");
  start();
  for (const bool with_waiter : {false, true}) {
    auto first = co_await pool->acquire("db");
    co_await first.script(litter);
    CHECK_VALUE(first.query(traces_of_litter), 7);
    if (!with_waiter) first.release();
    auto waiter = spawn(pool->acquire("db"));
    UNTIL(waiter.done() || stats().waiting == 1);
    first.release();
    UNTIL(waiter.done());
    copool::lease& second = **waiter;
    // A failure of the statement that carries the reset must not undo it.
    CHECK_FAILS(second.query("SELECT lastval()"), "55000");
    CHECK_VALUE(second.query(traces_of_litter), 0);
  }
  CHECK(stats().created == 1);
}

POOL_TEST("the next lease has the login identity") {
  start();
  const auto login = db->value<std::string>("SELECT session_user || '/' || current_user");
  const std::vector<std::string> changes{
      "SET ROLE " + db.name(), "SET SESSION AUTHORIZATION " + db.name(),
      "SELECT set_config('role', '" + db.name() + "', false)",
      "SELECT set_config('session_authorization', '" + db.name() + "', false)"};
  for (const std::string& change : changes) {
    auto conn = co_await pool->acquire("db");
    co_await conn.query(change);
    CHECK_VALUE(conn.query("SELECT current_user"), db.name());
    conn = {};
    conn = co_await pool->acquire("db");
    CHECK_VALUE(conn.query("SELECT session_user || '/' || current_user"), login);
  }
}

POOL_TEST("locks are let go on return whether or not the next holder sends anything") {
  start();
  for (const bool with_waiter : {false, true}) {
    auto first = co_await pool->acquire("db");
    co_await first.query("SELECT pg_advisory_lock(1)");
    std::optional<support::job<copool::lease>> silent;
    if (with_waiter) silent.emplace(spawn(pool->acquire("db")));
    UNTIL(stats().waiting == (with_waiter ? 1 : 0));
    first.release();
    UNTIL(count(advisory_locks) == 0);
    UNTIL(db.backends("state = 'idle'") == 1);
  }
}

POOL_TEST("the reset costs no round trip and a lease that sent nothing needs none") {
  start_behind_proxy();
  co_await use_at_once(1);
  UNTIL(db.backends("state = 'idle' AND query = 'COMMIT'") == 1);
  const std::size_t sent = wire->bytes_from(support::proxy::side::client);
  for (int i = 0; i < 10; ++i) co_await pool->acquire("db");
  CHECK(wire->bytes_from(support::proxy::side::client) == sent);

  const std::size_t before = wire->round_trips();
  for (int i = 0; i < 50; ++i) co_await use_at_once(1);
  // The keeper asks for the reply to a reset if this thread is held up for long.
  CHECK(wire->round_trips() - before < 60);
}

POOL_TEST("an open or failed transaction is rolled back with a warning") {
  db->run("CREATE TABLE item (id int)");
  for (const bool reset : {true, false}) {
    base.reset_session = reset;
    start();
    for (const bool failed : {false, true}) {
      auto conn = co_await pool->acquire("db", {.label = "import", .session = "user 7"});
      co_await conn.script("BEGIN; INSERT INTO item VALUES (1)");
      if (failed) CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
      conn.release();
      UNTIL(db.backends("xact_start IS NOT NULL") == 0);
      conn = co_await pool->acquire("db");
      CHECK_VALUE(conn.query("SELECT count(*) FROM item"), 0);
    }
    CHECK(stats().created == 1);
  }
  UNTIL(events.count(event_kind::open_transaction) == 4);
  const copool::event warning = events.of(event_kind::open_transaction).back();
  CHECK(warning.base == "db");
  CHECK(warning.label == "import");
  CHECK(warning.session == "user 7");
  CHECK(warning.severity == copool::severity::warning);
}

POOL_TEST("without reset_session the session stays as it was left") {
  base.reset_session = false;
  start();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("SET work_mem = '77MB'");
  conn.release();
  conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SHOW work_mem"), "77MB");
}

POOL_TEST("a reset whose statements were deallocated behind its back is repeated") {
  start();
  co_await use_at_once(1);
  auto conn = co_await pool->acquire("db");
  co_await conn.script("SET work_mem = '77MB'; DO $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$");
  conn.release();
  conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT current_setting('work_mem') <> '77MB'"), true);
  CHECK(stats().created == 1);
}

POOL_TEST("if the reset fails the next statement runs once on another connection") {
  db->run("CREATE TABLE item (note text); GRANT ALL ON item TO PUBLIC");
  db->run("REVOKE ALL ON FUNCTION pg_advisory_unlock_all FROM PUBLIC");
  base.conninfo = db.conninfo_as_role();
  start();
  const auto visit = [&]() -> task {
    auto conn = co_await pool->acquire("db");
    co_await conn.query("INSERT INTO item VALUES (current_setting('work_mem'))");
    co_await conn.query("SET work_mem = '77MB'");
  };
  auto first = spawn(visit());
  auto second = spawn(visit());
  UNTIL(first.done() && second.done());
  CHECK(second->has_value());
  CHECK(count("item") == 2);
  CHECK(count("item WHERE note = '77MB'") == 0);
  UNTIL(db.backends() == 0);
  CHECK(stats().created == 2);
}

POOL_TEST("the native handle is clean and whatever is done with it is undone") {
  db->run("CREATE SEQUENCE counter");
  start();
  for (int round = 0; round < 2; ++round) {
    auto conn = co_await pool->acquire("db");
    PGconn* handle = co_await conn.native_handle();
    CHECK(PQtransactionStatus(handle) == PQTRANS_IDLE);
    CHECK(PQpipelineStatus(handle) == PQ_PIPELINE_OFF);
    CHECK(copool::result{PQexec(handle, traces_of_litter)}.value<int>() == 0);
    const copool::result prepared{PQprepare(handle, "by_protocol", "SELECT 1", 0, nullptr)};
    CHECK(PQresultStatus(prepared.native_handle()) == PGRES_COMMAND_OK);
    PQclear(PQexec(handle, litter));
    PQsetnonblocking(handle, 0);
    if (round == 0) CHECK_VALUE(conn.query(traces_of_litter), 7);
  }
  CHECK(stats().created == 1);

  auto conn = co_await pool->acquire("db");
  PQsendQuery(co_await conn.native_handle(), "SELECT pg_sleep(600)");
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  conn.release();
  co_await expect_full_capacity();
  UNTIL(events.count(event_kind::query_leak) == 1 && db.backends("wait_event = 'PgSleep'") == 0);
}

POOL_TEST("a request's role and settings cost no round trip and end with it") {
  db->run(
      "CREATE TABLE doc (tenant text); INSERT INTO doc VALUES ('a'), ('b'), ('b');"
      "GRANT SELECT ON doc TO PUBLIC; ALTER TABLE doc ENABLE ROW LEVEL SECURITY;"
      "CREATE POLICY own ON doc USING (tenant = current_setting('app.tenant'))");
  base.reset_session = false;
  start_behind_proxy();
  co_await use_at_once(1);
  const std::size_t before = wire->round_trips();
  auto conn = co_await pool->acquire(
      "db", {.role = db.name(), .settings = {{"app.tenant", std::string{"b"}}}});
  CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
  CHECK(wire->round_trips() == before + 1);
  CHECK_VALUE(conn.query("SELECT count(*) FROM doc"), 2);
  conn.release();

  const std::map<std::string, std::string> many{{"app.tenant", "a"}, {"app.odd", "'; --"}};
  conn = co_await pool->acquire("db", {.role = db.name(), .settings = many});
  auto open = co_await conn.begin();
  CHECK_VALUE(open.query("SELECT current_setting('app.odd')"), "'; --");
  co_await open.rollback();
  CHECK_VALUE(conn.query("SELECT count(*) FROM doc"), 1);
  conn.release();
  conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT count(*) || current_setting('app.tenant') FROM doc"), "3");
}

POOL_TEST("a request whose role cannot be set runs no statement") {
  db->run("CREATE TABLE item (id int)");
  start();
  CHECK_FAILS(pool->acquire("db", {.role = ""}), errc::bad_argument);
  CHECK_FAILS(pool->acquire("db", {.role = "none"}), errc::bad_argument);
  auto conn = co_await pool->acquire("db", {.role = "nobody"});
  CHECK_FAILS(conn.query("INSERT INTO item VALUES (1)"), "22023");
  CHECK_FAILS(conn.script("INSERT INTO item VALUES (1)"), "22023");
  CHECK_FAILS(conn.native_handle(), "22023");
  CHECK(count("item") == 0);
  conn.release();
  co_await expect_full_capacity();
  const std::string log = co_await all_events();
  CHECK(log.empty());
}
