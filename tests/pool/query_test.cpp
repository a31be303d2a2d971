#include "support/fixture.hpp"

POOL_TEST("a query takes arguments and owns them from the call on") {
  start();
  auto conn = co_await pool->acquire("db");
  auto pending = conn.query(std::string{"SELECT $1, $2, $3, $4::text, $5::int"}, 7, 2.5, true,
                            std::string(100, 'x'), std::nullopt);
  const copool::result rows = co_await std::move(pending);
  conn.release();
  CHECK(rows.as<int, double, bool, std::string, std::optional<int>>()[0] ==
        std::tuple{7, 2.5, true, std::string(100, 'x'), std::optional<int>{}});
}

POOL_TEST("a server error has its fields and leaves the connection usable") {
  db->run("CREATE TABLE item (id int CONSTRAINT one_id PRIMARY KEY)");
  start();
  auto conn = co_await pool->acquire("db");
  const copool::result inserted = co_await conn.query("INSERT INTO item VALUES ($1), ($2)", 1, 2);
  CHECK(inserted.affected_rows() == 2);
  const copool::error failure = co_await failure_of(conn.query("INSERT INTO item VALUES ($1)", 1));
  CHECK(failure.code() == errc::sql_error);
  CHECK(failure.sqlstate() == "23505");
  CHECK(failure.server().constraint == "one_id");
  CHECK(failure.server().table == "item");
  CHECK_FAILS(conn.query("SELEC 1"), "42601");
  CHECK_FAILS(conn.query("SELECT FROM"), "42601");
  CHECK_FAILS(conn.query("SELECT FROM"), "42601");
  CHECK_VALUE(conn.query("SELECT count(*) FROM item"), 2);
  const copool::result nothing = co_await conn.query("-- no statement");
  CHECK(nothing.empty());
  co_await conn.query("VACUUM item");
}

POOL_TEST("a write that fails only at its commit is an error") {
  db->run("CREATE TABLE item (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  start();
  auto conn = co_await pool->acquire("db");
  CHECK_FAILS(conn.query("INSERT INTO item VALUES (1), (1)"), "23505");
  CHECK_VALUE(conn.query("SELECT count(*) FROM item"), 0);
}

POOL_TEST("a bad statement or argument is refused before anything is sent") {
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  const std::string with_nul{"a\0b", 3};
  CHECK_FAILS(conn.query("SELECT $1::text", with_nul), errc::bad_argument);
  CHECK_FAILS(conn.query("SELECT 1 --" + with_nul), errc::bad_argument);
  CHECK_FAILS(conn.query("SELECT $1, $2", 1), errc::bad_argument);
  CHECK_FAILS(conn.query("SELECT $1", 1, 2), errc::bad_argument);
  CHECK_FAILS(conn.query("COPY (SELECT 1) TO STDOUT"), errc::bad_argument);
  CHECK_FAILS(conn.query("/* c */ copy item FROM stdin"), errc::bad_argument);
  CHECK_VALUE(
      conn.query(
          R"(SELECT $1 AS "$5" /* $2 /* $3 */ $4 */ WHERE '$2' <> $q$ $3 $q$ AND E'\'$4' > '' -- $9)",
          1),
      1);
  co_await open.commit();
}

POOL_TEST("a released or moved-from lease is detached") {
  start();
  copool::lease conn;
  CHECK_FAILS(conn.query("SELECT 1"), errc::detached);
  conn = co_await pool->acquire("db");
  auto stale = conn.query("SELECT 1");
  copool::lease other = std::move(conn);
  CHECK_FAILS(conn.begin(), errc::detached);  // NOLINT(bugprone-use-after-move)
  other.release();
  other.release();
  CHECK_FAILS(other.native_handle(), errc::detached);
  const auto next = co_await pool->acquire("db");
  CHECK_FAILS(std::move(stale), errc::detached);
}

POOL_TEST("two operations at once are refused and the first is unharmed") {
  start();
  auto conn = co_await pool->acquire("db");
  db->run("SELECT pg_advisory_lock(1)");
  auto first = spawn(conn.query("SELECT 5 FROM pg_advisory_lock(1)"));
  UNTIL(db.backends("wait_event = 'advisory'") == 1);
  CHECK_FAILS(conn.query("SELECT 1"), errc::busy);
  db->run("SELECT pg_advisory_unlock(1)");
  UNTIL(first.done());
  CHECK((*first)->value<int>() == 5);
}

POOL_TEST("large arguments and results pass in both directions at once") {
  start();
  auto conn = co_await pool->acquire("db");
  const std::string large(4'000'000, 'x');
  copool::pipeline echoes;
  for (int i = 0; i < 8; ++i) echoes.add("SELECT $1::text", large);
  const std::vector<copool::result> results = co_await conn.run(std::move(echoes));
  REQUIRE(results.size() == 8);
  CHECK((results.back().value<std::string>() == large));
}

POOL_TEST("every operation has a form that does not throw") {
  using copool::nothrow;
  start();
  const auto unknown = co_await pool->acquire<nothrow>("nowhere");
  CHECK(unknown.code() == errc::unknown_base);
  auto conn = co_await pool->acquire<nothrow>("db");
  const auto late = co_await pool->acquire<nothrow>("db", {.timeout = 1ms});
  CHECK(late.code() == errc::acquire_timeout);
  const auto rows = co_await conn->query<nothrow>("SELECT $1", 4);
  CHECK(rows->value<int>() == 4);
  auto open = co_await conn->begin<nothrow>();
  const auto failed = co_await open->query<nothrow>("SELECT 1 / 0");
  CHECK(failed.error().sqlstate() == "22012");
  CHECK_THROWS_AS(failed.value(), copool::error);
  const auto committed = co_await open->commit<nothrow>();
  CHECK(committed.code() == errc::sql_error);

  auto sleeper = spawn(conn->query<nothrow>("SELECT pg_sleep(600)"));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  sleeper.cancel();
  UNTIL(sleeper.done());
  CHECK((*sleeper)->code() == copool::operation_aborted());
}

POOL_TEST("a pipeline is one round trip and succeeds or fails as a whole") {
  db->run("CREATE TABLE item (id int PRIMARY KEY)");
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  const std::size_t before = wire->round_trips();
  const auto results = co_await conn.run(copool::pipeline{}
                                             .add("INSERT INTO item VALUES ($1)", 1)
                                             .add("INSERT INTO item VALUES ($1)", 2)
                                             .add("SELECT sum(id) FROM item"));
  CHECK(wire->round_trips() == before + 1);
  CHECK(results.at(2).value<int>() == 3);

  const copool::error failure = co_await failure_of(conn.run(copool::pipeline{}
                                                                 .add("INSERT INTO item VALUES (3)")
                                                                 .add("INSERT INTO item VALUES (1)")
                                                                 .add("SELECT 1")));
  CHECK(failure.server().statement == 1U);
  CHECK(count("item") == 2);
  const auto none = co_await conn.run({});
  CHECK(none.empty());
}

POOL_TEST("a script runs several statements and cannot wedge the connection") {
  start();
  co_await use_at_once(1);
  auto conn = co_await pool->acquire("db");
  co_await conn.script(
      "CREATE TABLE item (id int); INSERT INTO item VALUES (1); SELECT generate_series(1, 1000)");
  CHECK_FAILS(conn.script("INSERT INTO item VALUES (2); SELECT 1 / 0"), "22012");
  CHECK_FAILS(conn.script("INSERT INTO item VALUES (2); COPY item FROM STDIN; SELECT 1"), "57014");
  co_await conn.script("COPY item TO STDOUT; SELECT 1");
  CHECK_VALUE(conn.query("SELECT count(*) FROM item"), 1);
}

POOL_TEST("results do not depend on the server's output settings") {
  using namespace std::chrono;
  for (const char* setting :
       {"DateStyle = 'German'", "IntervalStyle = 'iso_8601'", "extra_float_digits = -3",
        "TimeZone = 'Asia/Kolkata'", "client_encoding = 'LATIN1'", "bytea_output = 'escape'"}) {
    db->run("ALTER DATABASE " + db.name() + " SET " + setting);
  }
  start();
  const sys_seconds noon = sys_days{2024y / 2 / 1} + 12h;
  for (int round = 0; round < 4; ++round) {
    auto conn = co_await pool->acquire("db");
    if (round == 2)
      co_await conn.script(
          "SET DateStyle = SQL; SET IntervalStyle = sql_standard; SET client_encoding = WIN1250");
    if (round == 3) co_await conn.query("RESET ALL");
    // The last column keeps the result in text format.
    const copool::result rows = co_await conn.query(
        "SELECT $1::timestamptz, '1 day 2 hours'::interval, 0.1::float8 + 0.2, chr(233), "
        "'(1,2)'::point",
        noon);
    CHECK(rows.as<sys_seconds, hours, double, std::string, std::string>()[0] ==
          std::tuple{noon, 26h, 0.1 + 0.2, "é", "(1,2)"});
  }
}

POOL_TEST("notices become events") {
  start();
  auto conn = co_await pool->acquire("db", {.label = "migrate"});
  co_await conn.query("DO $$BEGIN RAISE WARNING 'mind the gap'; END$$");
  UNTIL(events.count(event_kind::notice) == 1);
  CHECK(events.text() == "warning notice base=\"db\" label=\"migrate\": mind the gap\n");
}

POOL_TEST("the tracing hook sees each statement and no argument") {
  std::vector<std::string> seen;
  std::chrono::nanoseconds waited{};
  config.on_statement = [&](const copool::statement_trace& trace) {
    seen.push_back(std::string{trace.base} + '|' + std::string{trace.label} + '|' +
                   std::string{trace.session} + '|' + std::string{trace.sql} + '|' +
                   std::to_string(trace.rows) + '|' + std::string{trace.sqlstate});
    CHECK(trace.duration > 0ns);
    waited = trace.wait;
    throw std::runtime_error{"ignored"};
  };
  start();
  auto conn = co_await pool->acquire("db", {.label = "l", .session = "s"});
  co_await conn.query("SELECT generate_series(1, $1)", 3);
  CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
  co_await conn.run(copool::pipeline{}.add("SELECT 1").add("SELECT 2 WHERE false"));
  auto rows = co_await conn.stream("VALUES (1), (2)");
  while (co_await rows.next()) {
  }
  CHECK(seen == std::vector<std::string>{"db|l|s|SELECT generate_series(1, $1)|3|",
                                         "db|l|s|SELECT 1 / 0|0|22012", "db|l|s|SELECT 1|1|",
                                         "db|l|s|SELECT 2 WHERE false|0|",
                                         "db|l|s|VALUES (1), (2)|2|"});
  CHECK(waited > 0ns);
}

POOL_TEST("a string is text where nothing suggests a type, as a literal is") {
  start();
  const std::vector<std::string> names{"x", "y"};
  CHECK_VALUE(pool->shared("db").read("SELECT jsonb_build_object('k', $1, 'n', $2)", "v", names),
              R"({"k": "v", "n": ["x", "y"]})");
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  CHECK_VALUE(open.query("SELECT concat($1, format('%s', $2), '$1')", "a", "b"), "ab$1");
  CHECK_VALUE(open.query("SELECT concat(abs(1 - $1))", "3"), "2");
  CHECK_VALUE(open.query("SELECT $1 IS NOT NULL", nullptr), false);
  CHECK_VALUE(open.query("SELECT 1 + $1 IS NULL", "2"), false);
  co_await open.query("CREATE FUNCTION pg_temp.format(date) RETURNS int RETURN 7");
  CHECK_VALUE(open.query("SELECT pg_temp.format($1)", "2024-01-01"), 7);
  CHECK_VALUE(open.query("SELECT format($1, 1) || to_json($1)", "%s"), "1\"%s\"");
  const char* filter =
      "SELECT count(*) FROM generate_series(1, 3) n WHERE ($1 IS NULL OR n = $1) AND n > $2";
  for (int run = 0; run < 2; ++run) {
    CHECK_VALUE(open.query(filter, "2", 0), 1);
    CHECK_VALUE(open.query(filter, std::nullopt, 0), 3);
  }
  co_await open.commit();
}

POOL_TEST("a request's extra_float_digits rounds no result") {
  start();
  auto conn = co_await pool->acquire("db", {.settings = {{"extra_float_digits", "0"}}});
  CHECK_VALUE(conn.query("SELECT 0.1::float8 + 0.2"), 0.1 + 0.2);
}
