#include "fleet/pgbouncer.hpp"
#include "fleet/tenants.hpp"

using fleet::pgbouncer;

namespace {

constexpr const char* two_backends = "pool_mode = transaction\ndefault_pool_size = 2";
constexpr const char* one_backend = "pool_mode = transaction\ndefault_pool_size = 1";
constexpr const char* tenant_sql = "SELECT concat(current_setting('app.tenant', true))";

void require_echo(const copool::result& rows, const std::string& token) {
  if (rows.value<std::string>() != token)
    throw std::logic_error{"a result reached the wrong caller"};
}

// Long arguments are what splits a batch over several of the pooler's reads.
task use_every_way(copool::pool& pool, int caller) {
  for (int round = 0; round < 6; ++round) {
    const std::string token =
        std::to_string((caller * 100) + round) + std::string(round % 2 == 0 ? 3000 : 0, 'x');
    const copool::acquire_options as_tenant{.settings = {{"app.tenant", token}}};
    require_echo(co_await pool.shared("db").query("SELECT $1::text", token), token);
    require_echo(co_await pool.shared("db", as_tenant).read(tenant_sql), token);
    require_echo(co_await pool.shared("db").read(tenant_sql), "");
    if (co_await pool.shared("db").query<copool::nothrow>("SELECT 1 / 0"))
      throw std::logic_error{"an error was lost"};

    auto conn = co_await pool.acquire("db", as_tenant);
    require_echo(co_await conn.query(tenant_sql), token);
    const auto both =
        co_await conn.run(copool::pipeline{}.add("SELECT $1::text", token).add(tenant_sql));
    for (const copool::result& each : both) require_echo(each, token);
    auto open = co_await conn.begin();
    co_await open.query("INSERT INTO item VALUES ($1)", round % 2);
    require_echo(co_await open.query(tenant_sql), token);
    if (round % 2 == 0) co_await open.commit();
  }
}

task expect_advice(asio::awaitable<copool::result> work) {
  const copool::error failure = co_await failure_of(std::move(work));
  CHECK(failure.code() == errc::bad_argument);
  CHECK_THAT(failure.what(), Contains("pooler"));
}

}  // namespace

POOL_TEST("behind PgBouncer, fifty clients on two backends get their own answers") {
  db->run("CREATE TABLE item (kept int); GRANT ALL ON item TO PUBLIC");
  const pgbouncer pooler{db, two_backends};
  base.conninfo = pooler.conninfo();
  base.size = 50;
  base.acquire_timeout = 90s;
  start();
  support::run_on_threads(2, 25, [&](int caller) { return use_every_way(*pool, caller); });
  CHECK(count("item") == 150);
  CHECK(count("item WHERE kept = 1") == 0);
  CHECK(stats().errors == 0);
  co_await use_at_once(3);
}

POOL_TEST("behind PgBouncer, nothing of the pool's reaches another client's session") {
  const pgbouncer pooler{db, one_backend};
  base.conninfo = pooler.conninfo();
  start();
  support::observer other{pooler.conninfo()};
  other.run("SET work_mem = '9MB'");
  for (int round = 0; round < 3; ++round) {
    auto conn = co_await pool->acquire(
        "db", {.settings = {{"app.tenant", "a"}, {"IntervalStyle", "iso_8601"}}});
    CHECK_VALUE(conn.query("SELECT interval '90 s'"), std::chrono::seconds{90});
    CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
    CHECK(other.value<std::string>(tenant_sql).empty());
    auto forgotten = co_await conn.begin();
    co_await forgotten.query("SELECT 1");
  }
  CHECK(other.value<std::string>("SHOW work_mem") == "9MB");
  CHECK(other.value<std::string>("SHOW IntervalStyle") == "postgres");
  CHECK(other.value("SELECT count(*) FROM pg_prepared_statements") == 0);
}

POOL_TEST("behind PgBouncer, a request's role holds in each of its transactions") {
  const std::string role = db.name() + "_tenant";
  db->run(
      "CREATE ROLE " + role + "; GRANT " + role + " TO " + db.name() +
      "; CREATE TABLE item (who text DEFAULT current_user, n int); GRANT ALL ON item TO PUBLIC");
  const pgbouncer pooler{db, one_backend};
  base.conninfo = pooler.conninfo();
  start();
  auto conn = co_await pool->acquire("db", {.role = role});
  auto open = co_await conn.begin({.isolation = copool::isolation::serializable});
  auto inner = co_await open.savepoint();
  CHECK_FAILS(inner.query("SELECT 1 / 0"), "22012");
  co_await inner.rollback();
  co_await open.script("INSERT INTO item (n) VALUES (1); INSERT INTO item (n) VALUES (2)");
  auto writer = co_await open.copy_in("COPY item (n) FROM STDIN");
  co_await writer.write("3\n");
  co_await writer.finish();
  co_await open.commit();
  co_await conn.query("INSERT INTO item (n) VALUES (4)");
  auto rows = co_await conn.stream("INSERT INTO item (n) VALUES (5) RETURNING n");
  while (co_await rows.next()) {
  }
  CHECK(count("item WHERE who = '" + role + "'") == 5);

  // Each of these could go on after the transaction that has the role.
  co_await expect_advice(conn.query("BEGIN"));
  CHECK_FAILS(conn.script("COMMIT; INSERT INTO item (n) VALUES (6)"), errc::bad_argument);
  CHECK_FAILS(conn.query("DO $$BEGIN COMMIT; INSERT INTO item (n) VALUES (7); END$$"), "2D000");
  CHECK_FAILS(conn.native_handle(), errc::bad_argument);
  conn = {};
  conn = co_await pool->acquire("db", {.role = "no_such_role"});
  CHECK_FAILS(conn.query("INSERT INTO item (n) VALUES (8)"), errc::sql_error);
  open = co_await conn.begin();
  CHECK_FAILS(open.query("INSERT INTO item (n) VALUES (9)"), errc::sql_error);
  CHECK_FAILS(open.commit("INSERT INTO item (n) VALUES (10)"), errc::sql_error);
  CHECK(count("item") == 5);
}

POOL_TEST("behind PgBouncer, what needs a session fails with advice") {
  const pgbouncer pooler{db, two_backends};
  base.conninfo = pooler.conninfo();
  config.bases = {base, base};
  config.bases[0].name = "settings";
  config.bases[0].settings = {{"work_mem", "5MB"}};
  config.bases[1].name = "warm_up";
  config.bases[1].warm_up = {"SET work_mem = '5MB'"};
  start();
  for (const char* name : {"settings", "warm_up"}) {
    const copool::error failure = co_await failure_of(pool->acquire(name));
    CHECK(failure.code() == errc::connect_failed);
    CHECK_THAT(failure.what(), Contains("need") && Contains("a session"));
  }
  CHECK_FAILS(pool->listen("db", "news"), errc::bad_argument);

  auto conn = co_await pool->acquire("db");
  for (const char* sql :
       {"SET work_mem = '5MB'", "set role none", "RESET ALL", "LISTEN news",
        "PREPARE p AS SELECT 1", "SELECT pg_advisory_lock(1)",
        "SELECT set_config('work_mem', '5MB', false)", "CREATE TEMP TABLE t (n int)",
        "CREATE TABLE pg_temp.t (n int)", "CREATE TABLE IF NOT EXISTS pg_temp.t (n int)",
        "SELECT lastval()", "SELECT currval('s')", "DECLARE c CURSOR WITH HOLD FOR SELECT 1"}) {
    INFO(sql);
    co_await expect_advice(conn.query(sql));
  }
  CHECK_FAILS(conn.script("SELECT 1; SET work_mem = '5MB'"), errc::bad_argument);

  auto open = co_await conn.begin();
  co_await open.script(
      "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SET LOCAL work_mem = '5MB';"
      "SET CONSTRAINTS ALL DEFERRED; SELECT pg_advisory_xact_lock(1);"
      "CREATE TEMP TABLE t (n int) ON COMMIT DROP; UPDATE t SET n = 1;"
      "CREATE FUNCTION f() RETURNS int SET search_path = public, pg_temp RETURN 1;"
      "DECLARE c CURSOR FOR SELECT 7");
  CHECK_VALUE(open.query("FETCH c"), 7);
  co_await open.commit();
}

POOL_TEST("behind PgBouncer, a deadline stops its own statement and no other") {
  const pgbouncer pooler{db, one_backend};
  base.conninfo = pooler.conninfo();
  base.size = 2;
  start();
  auto conn = co_await pool->acquire("db");
  auto other = co_await pool->acquire("db");
  auto sleeping = spawn(conn.query("SELECT pg_sleep(600)"));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  auto queued = spawn(other.query("SELECT 5 FROM pg_sleep(0.1)"));
  sleeping.cancel();
  UNTIL(queued.done());
  CHECK((*queued)->value<int>() == 5);
  CHECK_FAILS(conn.query(copool::sql{"SELECT pg_sleep(600)"}.timeout(50ms)), errc::query_timeout);
  CHECK_VALUE(conn.query("SELECT 1"), 1);
}

POOL_TEST("a base that says its pooler keeps sessions has settings, resets and LISTEN") {
  const pgbouncer pooler{db, "pool_mode = session"};
  base.conninfo = pooler.conninfo();
  base.pooler = copool::pooler_mode::session;
  base.settings = {{"work_mem", "5MB"}};
  base.warm_up = {"SELECT 1 / (current_setting('work_mem') = '5MB')::int"};
  start();
  for (int round = 0; round < 2; ++round) {
    auto conn = co_await pool->acquire("db");
    CHECK_VALUE(
        conn.query("SELECT current_setting('work_mem') || current_setting('application_name')"),
        "5MBdb");
    co_await conn.query("SET work_mem = '6MB'");
  }
  auto notes = co_await pool->listen("db", "news");
  db->run("NOTIFY news, 'hello'");
  const copool::notification note = co_await notes.next();
  CHECK(note.payload == "hello");
}

POOL_TEST("a base can say that it is behind a transaction pooler that hides itself") {
  base.pooler = copool::pooler_mode::transaction;
  start();
  auto conn = co_await pool->acquire("db");
  co_await expect_advice(conn.query("SET work_mem = '5MB'"));
  base.settings = {{"work_mem", "5MB"}};
  CHECK_THAT(fleet::error_of([&] { start(); }).what(),
             Contains("settings") && Contains("ALTER ROLE"));
}

POOL_TEST("shared statements wait their turn in PgBouncer's queue for as long as it takes") {
  db->run("CREATE TABLE item (id int); GRANT ALL ON item TO PUBLIC");
  const pgbouncer pooler{db, one_backend};
  base.conninfo = pooler.conninfo();
  start();
  co_await expect_full_capacity();
  support::observer other{pooler.conninfo()};
  other.run("BEGIN");
  std::vector<support::job<copool::result>> writes;
  while (writes.size() < 3)
    writes.push_back(spawn(pool->shared("db").query("INSERT INTO item VALUES (1)")));
  auto hasty = spawn(pool->shared("db").read(copool::sql{"SELECT 1"}.timeout(500ms)));
  UNTIL(hasty.done());
  CHECK(hasty->code() == errc::query_timeout);
  co_await support::sleep(3s);  // Longer than the pool waits for a cancellation.
  other.run("COMMIT");
  UNTIL(std::ranges::all_of(writes, [](auto& each) { return each.done(); }));
  CHECK(std::ranges::all_of(writes, [](auto& each) { return each->has_value(); }));
  CHECK(count("item") == 3);
}
