#include "support/fixture.hpp"

namespace {

constexpr const char* item_table = "CREATE TABLE item (id int PRIMARY KEY)";
constexpr const char* add_item = "INSERT INTO item VALUES ($1)";
constexpr const char* item_list =
    "SELECT coalesce(string_agg(id::text, ',' ORDER BY id), '') FROM item";

}  // namespace

POOL_TEST("only commit commits and the lease joins its transaction") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.query(add_item, 1);
  co_await conn.query(add_item, 2);
  CHECK_FAILS(conn.begin(), errc::busy);
  CHECK(count("item") == 0);
  co_await open.commit();
  CHECK(count("item") == 2);
  CHECK_FAILS(open.query("SELECT 1"), errc::detached);
  CHECK_FAILS(open.commit(), errc::detached);

  open = co_await conn.begin();
  co_await conn.query(add_item, 3);
  co_await open.rollback();
  CHECK(db.backends("xact_start IS NOT NULL") == 0);
  open = co_await conn.begin();
  co_await open.commit();
  CHECK_VALUE(conn.query(item_list), "1,2");
  conn.release();
  const std::string log = co_await all_events();
  CHECK(log.empty());
}

POOL_TEST("a dropped transaction rolls back at once and warns unless it is unwinding") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db", {.label = "forgetful"});
  {
    auto open = co_await conn.begin();
    co_await open.query(add_item, 1);
  }
  UNTIL(db.backends("xact_start IS NOT NULL") == 0);
  try {
    auto open = co_await conn.begin();
    co_await open.query(add_item, 2);
    throw std::runtime_error{"changed its mind"};
  } catch (const std::runtime_error&) {
    CHECK(count("item") == 0);
  }
  co_await conn.query(add_item, 3);
  CHECK(db->value<std::string>(item_list) == "3");
  conn.release();
  const std::string log = co_await all_events();
  CHECK(events.count(event_kind::open_transaction) == 1);
  CHECK_THAT(log, Contains("forgetful"));
}

POOL_TEST("a transaction that outlives its lease is detached and harms no later one") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto stale = co_await conn.begin();
  co_await stale.query(add_item, 1);
  conn.release();
  conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.query(add_item, 2);
  CHECK_FAILS(stale.commit(), errc::detached);
  CHECK_FAILS(stale.rollback(), errc::detached);
  stale = {};
  co_await open.commit();
  CHECK(db->value<std::string>(item_list) == "2");
  co_await all_events();
  CHECK(events.count(event_kind::open_transaction) == 1);
}

POOL_TEST("a commit that the server turns into a rollback is an error") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.query(add_item, 1);
  CHECK_FAILS(open.query(add_item, 1), "23505");
  CHECK_FAILS(open.commit(), "25P02");
  co_await open.rollback();

  co_await conn.query("BEGIN");
  CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
  CHECK_FAILS(conn.query("commit"), "25P02");
  co_await conn.query("BEGIN");
  CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
  CHECK_FAILS(conn.script("COMMIT"), "25P02");

  open = co_await conn.begin();
  co_await open.query(add_item, 1);
  CHECK_FAILS(open.query("COMMIT"), errc::bad_argument);
  CHECK_FAILS(conn.query("ROLLBACK AND CHAIN"), errc::bad_argument);
  co_await open.run(copool::pipeline{}.add("SAVEPOINT mine").add("ROLLBACK WORK TO mine"));
  CHECK_FAILS(open.script("SELECT 1; COMMIT; SELECT 2"), errc::bad_argument);
  co_await open.script(
      "CREATE FUNCTION one() RETURNS int BEGIN ATOMIC SELECT 1; END; SELECT 'x; END'");
  PQclear(PQexec(co_await conn.native_handle(), "ROLLBACK"));
  CHECK_FAILS(open.query(add_item, 2), errc::detached);
  CHECK_FAILS(open.commit(), errc::detached);
  CHECK(count("item") == 0);
}

POOL_TEST("BEGIN travels with the first statement and COMMIT with the last") {
  db->run(item_table);
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  const std::size_t before = wire->round_trips();
  auto open = co_await conn.begin({.isolation = copool::isolation::serializable});
  CHECK_VALUE(open.query("SHOW transaction_isolation"), "serializable");
  co_await open.commit(add_item, 1);
  CHECK(wire->round_trips() == before + 2);
  open = co_await conn.begin();
  const auto results = co_await open.commit(copool::pipeline{}.add(add_item, 2).add(item_list));
  CHECK(wire->round_trips() == before + 3);
  REQUIRE(results.size() == 2);
  CHECK(results[1].value<std::string>() == "1,2");

  open = co_await conn.begin({.read_only = true});
  CHECK_FAILS(open.commit(add_item, 3), "25006");
  CHECK_VALUE(conn.query(item_list), "1,2");
}

POOL_TEST("savepoints nest and roll back alone") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  auto kept = co_await open.savepoint();
  co_await kept.query(add_item, 1);
  auto failed = co_await kept.savepoint();
  co_await failed.query(add_item, 2);
  CHECK_FAILS(failed.query(add_item, 1), "23505");
  co_await failed.rollback();
  failed = co_await kept.savepoint();
  CHECK_FAILS(failed.commit(add_item, 1), "23505");
  co_await kept.commit(add_item, 3);
  {
    auto dropped = co_await open.savepoint();
    co_await dropped.query(add_item, 4);
  }
  auto unused = co_await open.savepoint();
  co_await unused.commit();
  CHECK(count("item") == 0);
  co_await open.commit(add_item, 5);
  CHECK(db->value<std::string>(item_list) == "1,3,5");
}

POOL_TEST("random nestings of savepoints store what a model says") {
  db->run(item_table);
  start();
  std::mt19937 random{Catch::rngSeed()};
  std::int64_t stored = 0;
  auto conn = co_await pool->acquire("db");
  std::vector<std::pair<copool::transaction, std::int64_t>> levels;
  for (int id = 0; id < 1500; ++id) {
    const auto choice = random() % 8;
    if (levels.empty()) {
      levels.emplace_back(co_await conn.begin(), 0);
    } else if (choice < 2) {
      copool::transaction inner = co_await levels.back().first.savepoint();
      levels.emplace_back(std::move(inner), 0);
    } else if (choice < 4) {
      co_await conn.query(add_item, id);
      levels.back().second += id;
    } else {
      auto [level, sum] = std::move(levels.back());
      levels.pop_back();
      if (choice == 4) co_await level.rollback();
      if (choice == 5) CHECK_FAILS(level.commit("SELECT 1 / 0"), "22012");
      if (choice != 6) continue;
      co_await level.commit();
      (levels.empty() ? stored : levels.back().second) += sum;
    }
  }
  levels.clear();
  CHECK_VALUE(conn.query("SELECT coalesce(sum(id), 0) FROM item"), stored);
}

POOL_TEST("transact commits on return and rolls back on a throw") {
  db->run(item_table);
  start();
  const auto add = [](copool::transaction& open, int id,
                      const std::string& verdict) -> asio::awaitable<int> {
    co_await open.query(add_item, id);
    if (verdict == "throw") throw std::range_error{verdict};
    if (verdict == "commit") co_await open.commit();
    if (verdict == "swallow")
      static_cast<void>(co_await open.query<copool::nothrow>("SELECT 1 / 0"));
    co_return id;
  };
  const int first = co_await pool->transact("db", add, 1, std::string{"return, at some length"});
  CHECK(first == 1);
  co_await pool->transact("db", {.label = "early"}, add, 2, "commit");
  CHECK_FAILS(pool->transact("db", add, 3, "swallow"), "25P02");
  const auto twice = co_await pool->transact<copool::nothrow>("db", add, 1, "return");
  CHECK(twice.error().sqlstate() == "23505");
  bool thrown = false;
  try {
    co_await pool->transact("db", add, 4, "throw");
  } catch (const std::range_error&) {
    thrown = true;
  }
  CHECK(thrown);
  CHECK(db->value<std::string>(item_list) == "1,2");
  const std::string log = co_await all_events();
  CHECK(log.empty());
}

POOL_TEST("transact retries serialization failures on request and only so often") {
  db->run("CREATE TABLE account (balance int); INSERT INTO account VALUES (0)");
  start();
  int attempts = 0;
  int conflicts = 0;
  const auto deposit = [&](copool::transaction& open) -> task {
    co_await open.query("SELECT balance FROM account");
    if (attempts++ < conflicts) db->run("UPDATE account SET balance = balance");
    co_await open.query("UPDATE account SET balance = balance + 1");
  };
  constexpr auto strict = copool::isolation::repeatable_read;
  conflicts = 1;
  CHECK_FAILS(pool->transact("db", {.isolation = strict}, deposit), "40001");
  attempts = 0;
  conflicts = 3;
  co_await pool->transact("db", {.isolation = strict, .retries = 3}, deposit);
  CHECK(attempts == 4);
  attempts = 0;
  CHECK_FAILS(pool->transact("db", {.isolation = strict, .retries = 2}, deposit), "40001");
  CHECK(attempts == 3);
  CHECK(db->value("SELECT balance FROM account") == 1);
}

POOL_TEST("transact does not repeat a function that has committed") {
  start();
  int runs = 0;
  const auto commit_then_fail = [&](copool::transaction& open) -> task {
    ++runs;
    co_await open.commit();
    throw copool::error{errc::sql_error, "a later conflict", {.sqlstate = "40001"}};
  };
  CHECK_FAILS(pool->transact("db", {.retries = 3}, commit_then_fail), "40001");
  CHECK(runs == 1);
}

POOL_TEST("a transaction fails with a statement that never reached it") {
  db->run(item_table);
  start_behind_proxy();
  auto conn = co_await pool->acquire("db", {.role = "no_such_role"});
  auto open = co_await conn.begin();
  CHECK_FAILS(open.query(add_item, 1), errc::sql_error);
  CHECK_FAILS(open.commit(), "25P02");
  conn.release();

  // The deadline passes while the lease's dead connection is being replaced.
  conn = co_await pool->acquire("db");
  open = co_await conn.begin();
  db.terminate_backends();
  UNTIL(wire->connections_open() == 0);
  wire->hold_replies(true);
  CHECK_FAILS(conn.query(copool::sql{add_item}.timeout(5ms), 2), errc::query_timeout);
  wire->hold_replies(false);
  CHECK_FAILS(open.query(add_item, 3), "25P02");
  CHECK_FAILS(open.commit(), "25P02");
  CHECK(count("item") == 0);
  CHECK_VALUE(conn.query("SELECT 1"), 1);
}

POOL_TEST("a transaction fails with a statement that timed out behind the last holder's reset") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("CREATE TEMP TABLE scratch ()");
  const auto schema =
      co_await value_of<std::string>(conn.query("SELECT pg_my_temp_schema()::regnamespace::text"));
  support::observer rival{db.conninfo()};
  rival.run("BEGIN; LOCK " + schema + ".scratch");
  conn.release();

  conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  UNTIL(db.backends("wait_event_type = 'Lock'") == 1);
  const auto blocked_at = db->value<std::string>("SELECT now()::text");
  CHECK_FAILS(open.query(copool::sql{add_item}.timeout(20ms), 1), errc::query_timeout);
  // The cancel hit the reset, which is then sent again.
  UNTIL(db.backends("wait_event_type = 'Lock' AND xact_start < '" + blocked_at + "'") == 0);
  rival.run("COMMIT");
  CHECK_FAILS(open.commit(add_item, 2), "25P02");
  CHECK(count("item") == 0);
}

POOL_TEST("a transaction that timed out goes on after a rollback to either kind of savepoint") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.query(add_item, 1);
  auto inner = co_await open.savepoint();
  CHECK_FAILS(inner.query(copool::sql{"SELECT pg_sleep(600)"}.timeout(20ms)), errc::query_timeout);
  CHECK_FAILS(inner.query(add_item, 2), "25P02");
  co_await inner.rollback();
  co_await open.query("SAVEPOINT mine");
  CHECK_FAILS(open.query(copool::sql{"SELECT pg_sleep(600)"}.timeout(20ms)), errc::query_timeout);
  co_await open.query("ROLLBACK TO mine");
  CHECK_FAILS(open.query(copool::sql{"SELECT pg_sleep(600)"}.timeout(20ms)), errc::query_timeout);
  co_await open.commit(copool::pipeline{}.add("ROLLBACK TO mine").add(add_item, 3));
  CHECK_VALUE(conn.query(item_list), "1,3");
}

POOL_TEST("a deadline on a COMMIT in SQL is outcome_unknown, and a lone statement has its index") {
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  const copool::error failure =
      co_await failure_of(conn.run(copool::pipeline{}.add("SELECT 1 / 0")));
  CHECK(failure.server().statement == 0U);
  co_await conn.query("BEGIN");
  wire->swallow_open();
  CHECK_FAILS(conn.query(copool::sql{"COMMIT"}.timeout(10ms)), errc::outcome_unknown);
  wire->cut_open();
}

POOL_TEST("a statement that is dropped before it starts fails its own level and no other") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  static_cast<void>(conn.query(add_item, 0));
  auto open = co_await conn.begin();
  co_await open.query(add_item, 1);
  {
    auto inner = co_await open.savepoint();
    static_cast<void>(inner.query(add_item, 2));
  }
  co_await open.commit();

  open = co_await conn.begin();
  co_await open.query(add_item, 3);
  static_cast<void>(conn.query(add_item, 4));
  CHECK_FAILS(open.commit(), "25P02");
  CHECK_VALUE(conn.query(item_list), "1");
}

POOL_TEST("a savepoint that was dropped takes no later failure of its transaction with it") {
  db->run(item_table);
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  const auto hasty = copool::sql{add_item}.timeout(5ms);
  for (int way = 0; way < 4; ++way) {
    CAPTURE(way);
    auto open = co_await conn.begin();
    co_await open.query(add_item, 1);
    auto inner = co_await open.savepoint();
    // The pool can't roll the savepoint back before this statement's reply has come.
    wire->hold_replies(true);
    CHECK_FAILS(inner.query(hasty, 2), errc::query_timeout);
    inner = {};
    if (way == 0) CHECK_FAILS(open.query(hasty, 3), errc::query_timeout);
    if (way == 1) CHECK_FAILS(conn.query(hasty, 3), errc::query_timeout);
    if (way == 2) static_cast<void>(open.query(add_item, 3));
    if (way == 3) static_cast<void>(conn.query(add_item, 3));
    wire->hold_replies(false);
    CHECK_FAILS(open.commit(), "25P02");
  }
  CHECK(count("item") == 0);
}

POOL_TEST("a statement that is left over from one transaction does not fail the next") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  std::optional left_over{open.query(add_item, 1)};
  co_await open.rollback();
  open = co_await conn.begin();
  co_await open.query(add_item, 2);
  left_over.reset();
  co_await open.commit();
  CHECK_VALUE(conn.query(item_list), "2");
}

POOL_TEST("a stream that ends well does not make up for a statement that was dropped meanwhile") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  auto rows = co_await open.stream("SELECT 1");
  static_cast<void>(open.query(add_item, 1));
  while (co_await rows.next()) {
  }
  CHECK_FAILS(open.commit(), "25P02");
}

POOL_TEST("a savepoint that is dropped as its statement is cancelled spares its transaction") {
  db->run(item_table);
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.query(add_item, 1);
  auto inner = co_await open.savepoint();
  auto sleeper = spawn(inner.query("SELECT pg_sleep(600)"));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  sleeper.cancel();
  inner = {};
  UNTIL(sleeper.done());
  co_await open.commit();
  CHECK(count("item") == 1);
}
