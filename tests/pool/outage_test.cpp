#include "support/fixture.hpp"

using admission = support::proxy::admission;

POOL_TEST("while the server is away callers time out with the cause and later ones are served") {
  base.size = 2;
  start_behind_proxy();
  wire->admit(admission::refuse);
  const auto visit = [&]() -> task { co_await use_at_once(1); };
  std::vector<support::job<void>> patient;
  while (patient.size() < 5) patient.push_back(spawn(visit()));
  UNTIL(stats().errors > 0);
  const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 300ms}));
  CHECK(failure.code() == errc::acquire_timeout);
  CHECK_THAT(failure.what(), Contains("the last connect failed") && Contains("127.0.0.1"));
  wire->admit(admission::forward);
  UNTIL(std::ranges::all_of(patient, &support::job<void>::done));
  CHECK(std::ranges::all_of(patient, [](auto& each) { return each->has_value(); }));
  UNTIL(events.count(event_kind::connect_failed) > 0);
}

POOL_TEST("a full server is retried until it has room") {
  db->run("ALTER ROLE " + db.name() + " CONNECTION LIMIT 0");
  base.conninfo = db.conninfo_as_role();
  start();
  auto patient = spawn(pool->acquire("db"));
  UNTIL(stats().errors > 1);
  CHECK_FAILS(pool->acquire("db", {.timeout = 1ms}), "53300");
  db->run("ALTER ROLE " + db.name() + " CONNECTION LIMIT 5");
  UNTIL(patient.done());
  CHECK(patient->has_value());
}

POOL_TEST("free connections that the server has ended are noticed without a request") {
  base.size = 3;
  start();
  co_await use_at_once(3);
  db.terminate_backends();
  UNTIL(stats().open == 0);
  CHECK(stats().errors == 3);
  co_await expect_full_capacity();
}

POOL_TEST("a half-open connection fails its ping and another is used") {
  base.size = 2;
  base.ping_after = 0ms;
  base.ping_timeout = 500ms;
  start_behind_proxy();
  co_await use_at_once(2);
  UNTIL(db.backends("state = 'idle' AND query = 'COMMIT'") == 2);
  wire->swallow_open(1);
  co_await expect_full_capacity();
  CHECK(stats().evicted == 1);
}

POOL_TEST("a connection that cannot be cleaned in time is closed") {
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("SELECT 1");
  wire->swallow_open();
  conn.release();
  UNTIL(stats().closed == 1);
  co_await expect_full_capacity();
}

POOL_TEST("a lost connection is outcome_unknown only if something could commit") {
  db->run("CREATE TABLE item (id int)");
  start_behind_proxy();
  const auto lose_next_reply = [&] { wire->cut_after(support::proxy::side::server, 0); };
  auto conn = co_await pool->acquire("db");
  lose_next_reply();
  CHECK_FAILS(conn.query("INSERT INTO item VALUES (1)"), errc::outcome_unknown);
  CHECK_FAILS(conn.query("SELECT 1"), errc::connection_lost);
  CHECK(count("item") == 1);

  conn = {};
  conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  lose_next_reply();
  CHECK_FAILS(open.query("INSERT INTO item VALUES (2)"), errc::connection_lost);
  CHECK_FAILS(open.commit(), errc::connection_lost);
  co_await open.rollback();

  conn = {};
  conn = co_await pool->acquire("db");
  open = co_await conn.begin();
  co_await open.query("INSERT INTO item VALUES (3)");
  lose_next_reply();
  CHECK_FAILS(open.commit(), errc::outcome_unknown);
  CHECK_FAILS(open.rollback(), errc::detached);
  CHECK(db->value("SELECT sum(id) FROM item") == 4);
  conn.release();
  co_await expect_full_capacity();
}

POOL_TEST("a lease whose backend ended before its first statement gets another") {
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  db.terminate_backends();
  UNTIL(db.backends() == 0);
  CHECK_VALUE(open.query("SELECT 1"), 1);
  db.terminate_backends();
  UNTIL(db.backends() == 0);
  const copool::error failure = co_await failure_of(open.query("SELECT 1"));
  CHECK(failure.code() == errc::connection_lost);
  CHECK(failure.sqlstate() == "57P01");
}

POOL_TEST(
    "a stream gets a new connection too and a transaction that could not does not autocommit") {
  db->run("CREATE TABLE item (id int)");
  start_behind_proxy();

  auto conn = co_await pool->acquire("db");
  auto reading = co_await conn.begin();
  db.terminate_backends();
  UNTIL(db.backends() == 0);
  auto rows = co_await conn.stream("SELECT 1");
  const auto first = co_await rows.next();
  CHECK(first);
  conn.release();

  start();
  conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  wire->admit(admission::refuse);
  db.terminate_backends();
  UNTIL(db.backends() == 0);
  CHECK_FAILS(conn.query("INSERT INTO item VALUES (1)"), errc::connect_failed);
  wire->admit(admission::forward);
  CHECK_FAILS(conn.query("INSERT INTO item VALUES (2)"), errc::connection_lost);
  CHECK(count("item") == 0);
}
