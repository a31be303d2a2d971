#include "support/fixture.hpp"

namespace {

auto executions(copool::lease& conn, const char* text) {
  return conn.query(copool::sql{"SELECT coalesce(sum(generic_plans + custom_plans), 0)"
                                " FROM pg_prepared_statements WHERE statement = $1"}
                        .uncached(),
                    text);
}

}  // namespace

POOL_TEST("a statement is prepared in its first round trip and survives resets") {
  start_behind_proxy();
  auto conn = co_await pool->acquire("db");
  const std::size_t before = wire->round_trips();
  CHECK_VALUE(conn.query("SELECT $1 + 1", 1), 2);
  CHECK(wire->round_trips() == before + 1);
  co_await conn.query("PREPARE mine AS SELECT 1");
  conn.release();
  conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT $1 + 1", 2), 3);
  CHECK_VALUE(conn.query(copool::sql{"SELECT $1 + 1"}.uncached(), 3), 4);
  CHECK_VALUE(executions(conn, "SELECT $1 + 1"), 2);
  CHECK_VALUE(conn.query("SELECT $1 + 1", 0.5), 1.5);
}

POOL_TEST("the cache is bounded in and outside a transaction") {
  base.statement_cache_size = 8;
  start();
  auto conn = co_await pool->acquire("db");
  for (const char* control : {"SELECT 0", "BEGIN", "COMMIT"}) {
    co_await conn.query(control);
    copool::pipeline together;
    for (int i = 0; i < 200; ++i) {
      CHECK_VALUE(conn.query("SELECT " + std::to_string(i)), i);
      together.add("SELECT -" + std::to_string(i));
    }
    const auto results = co_await conn.run(std::move(together));
    CHECK(results.back().value<int>() == -199);
    CHECK_VALUE(conn.query("SELECT count(*) <= 8 + 64 FROM pg_prepared_statements"), true);
  }
}

POOL_TEST("the cache can be turned off") {
  base.statement_cache_size = 0;
  start();
  co_await use_at_once(1);
  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT count(*) FROM pg_prepared_statements"), 0);
}

POOL_TEST("a schema change fails nothing outside a transaction") {
  db->run("CREATE TABLE item (id int); INSERT INTO item VALUES (1)");
  start();
  auto conn = co_await pool->acquire("db");
  std::size_t columns = 1;
  const auto widen = [&] {
    db->run("ALTER TABLE item ADD c" + std::to_string(++columns) + " int");
  };
  co_await conn.query("SELECT * FROM item");
  widen();
  const copool::result rows = co_await conn.query("SELECT * FROM item");
  CHECK(rows.column_count() == columns);
  widen();
  const auto results = co_await conn.run(
      copool::pipeline{}.add("UPDATE item SET id = id + 1").add("SELECT * FROM item"));
  CHECK(results[1].column_count() == columns);
  CHECK(results[1][0][0].as<int>() == 2);
  widen();
  auto stream = co_await conn.stream("SELECT * FROM item");
  const auto first = co_await stream.next();
  CHECK(first->size() == columns);
  stream = {};

  CHECK_VALUE(conn.query("SELECT count(*) FROM item WHERE id = $1", "2"), 1);
  db->run("ALTER TABLE item ALTER id TYPE text");
  CHECK_VALUE(conn.query("SELECT count(*) FROM item WHERE id = $1", "two"), 0);
}

POOL_TEST("a schema change is an error inside a transaction but only once") {
  db->run("CREATE TABLE item (id int)");
  start();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("SELECT * FROM item");
  db->run("ALTER TABLE item ADD note text");
  auto open = co_await conn.begin();
  co_await open.query("INSERT INTO item VALUES (1)");
  CHECK_FAILS(open.query("SELECT * FROM item"), "0A000");
  CHECK_FAILS(open.commit(), "25P02");
  open = co_await conn.begin();
  co_await open.query("INSERT INTO item VALUES (2)");
  const copool::result rows = co_await open.commit("SELECT * FROM item");
  CHECK(rows.column_count() == 2);
  CHECK(rows.size() == 1);
}

POOL_TEST("a schema change does not fail the statements that start a transaction") {
  db->run("CREATE TABLE item (id int)");
  start();
  const char* const add = "INSERT INTO item VALUES (1)";
  const char* const list = "SELECT * FROM item";
  auto conn = co_await pool->acquire("db");
  co_await conn.query(list);
  db->run("ALTER TABLE item ADD a text");
  auto open = co_await conn.begin({.isolation = copool::isolation::serializable});
  auto inner = co_await open.savepoint();
  const auto results = co_await inner.run(copool::pipeline{}.add(add).add(list));
  CHECK(results.at(1).column_count() == 2);
  CHECK(results.at(1).size() == 1);
  co_await inner.rollback();
  CHECK_VALUE(open.commit("SHOW transaction_isolation"), "serializable");
  CHECK(count("item") == 0);

  db->run("ALTER TABLE item ADD b text");
  open = co_await conn.begin();
  co_await open.commit(copool::pipeline{}.add(add).add(list));
  CHECK(count("item") == 1);

  // Nobody is left to repeat a dropped stream, so its failure stands.
  db->run("ALTER TABLE item ADD c text");
  open = co_await conn.begin();
  co_await open.stream(list);
  CHECK_FAILS(open.commit(), "25P02");
}

POOL_TEST("a dropped stream that never ran for want of its cached BEGIN fails its transaction") {
  db->run("CREATE TABLE item (id int)");
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  co_await open.commit("SELECT 1");
  co_await conn.query("DO $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$");
  open = co_await conn.begin();
  co_await open.stream("INSERT INTO item VALUES (1) RETURNING id");
  CHECK_FAILS(open.commit("INSERT INTO item VALUES (2)"), "25P02");
  CHECK(count("item") == 0);
}

POOL_TEST("a pipeline that is repeated keeps its statements under their own search path") {
  db->run("CREATE TABLE item (id int); CREATE SCHEMA other; CREATE TABLE other.item (name text)");
  start();
  const char* const list = "SELECT * FROM item";
  auto conn = co_await pool->acquire("db");
  co_await conn.query(list);
  db->run("ALTER TABLE item ADD note text");
  auto open = co_await conn.begin();
  co_await open.run(
      copool::pipeline{}.add(list).add("SELECT set_config('search_path', 'other', true)"));
  const copool::result rows = co_await open.commit(list);
  CHECK(rows.column_count() == 1);
}

POOL_TEST("a schema change does not fail a slow shared read") {
  db->run("CREATE TABLE item AS SELECT 1 AS id");
  start();
  // Once it is known to be slow, it runs alone, in a read-only transaction.
  const char* const slow = "SELECT item.* FROM item, pg_sleep(0.1)";
  for (int run = 0; run < 2; ++run) co_await pool->shared("db").read(slow);
  db->run("ALTER TABLE item ADD note text");
  const copool::result rows = co_await pool->shared("db").read(slow);
  CHECK(rows.column_count() == 2);
}

POOL_TEST("the cache recovers from DEALLOCATE ALL and DISCARD ALL") {
  start();
  auto conn = co_await pool->acquire("db");
  for (const char* drop :
       {"DEALLOCATE ALL", "DISCARD ALL", "DO $$BEGIN EXECUTE 'DEALLOCATE ALL'; END$$"}) {
    for (const bool in_transaction : {false, true}) {
      auto open = co_await conn.begin();
      CHECK_VALUE(open.commit("SELECT $1", 1), 1);
      co_await conn.query(drop);
      if (in_transaction) open = co_await conn.begin();
      CHECK_VALUE(conn.query("SELECT $1", 2), 2);
      if (in_transaction) co_await open.commit();
    }
  }
  CHECK(stats().created == 1);
}

POOL_TEST("a retry never repeats what was committed or delivered") {
  db->run(
      "CREATE TABLE item (name text); CREATE TABLE shape ();"
      "CREATE PROCEDURE store() LANGUAGE plpgsql AS $$BEGIN INSERT INTO item VALUES ('now'); "
      "COMMIT; END$$");
  start();
  auto conn = co_await pool->acquire("db");
  co_await conn.query("TABLE shape");
  db->run("ALTER TABLE shape ADD id int");
  static_cast<void>(co_await conn.run<copool::nothrow>(
      copool::pipeline{}.add("CALL store()").add("TABLE shape")));
  CHECK(count("item") == 1);

  co_await conn.query("SELECT name::regproc FROM item");
  db->run(
      "INSERT INTO item SELECT 'now' FROM generate_series(2, 32);"
      "INSERT INTO item VALUES ('no_such_function')");
  auto rows = co_await conn.stream("SELECT name::regproc FROM item");
  for (int i = 0; i < 32; ++i) co_await rows.next();
  CHECK_FAILS(rows.next(), "42883");
}

POOL_TEST("the cache carries no time zone or search path from one request to the next") {
  db->run(
      "CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.item (id int); CREATE TABLE b.item (id "
      "text)");
  start();
  for (int round = 0; round < 4; ++round) {
    const bool first = round % 2 == 0;
    const std::string schema = first ? "a" : "b";
    const std::string zone = first ? "Asia/Tokyo" : "America/New_York";
    auto conn =
        co_await pool->acquire("db", {.settings = {{"search_path", schema}, {"TimeZone", zone}}});
    auto open = co_await conn.begin();
    co_await open.query("TABLE item");
    CHECK_VALUE(open.query("SELECT extract(hour FROM '2024-01-01'::timestamptz)"), 0);
    CHECK_VALUE(open.commit("SELECT 'now'::timestamptz = now()"), true);
  }
}

POOL_TEST("a cache smaller than the reset works") {
  base.statement_cache_size = 2;
  start();
  for (int round = 0; round < 30; ++round) co_await use_at_once(1);
  CHECK(stats().created == 1);
}

POOL_TEST("a string is read as its column's present type after a schema change") {
  start();
  struct change {
    std::string from, to, text;
  };
  const std::vector<change> changes{{"date", "timestamp", "2024-05-01 12:34:56"},
                                    {"int", "text", "00501"},
                                    {"real", "numeric", "1234567.89"}};
  for (const auto& [from, to, text] : changes) {
    db->run("CREATE TABLE " + to + "s (value " + from + ")");
    const std::string insert = "INSERT INTO " + to + "s VALUES ($1)";
    const std::string find = "SELECT count(*) FROM " + to + "s WHERE value = $1";
    co_await pool->shared("db").query(insert, text);
    co_await pool->shared("db").read(find, text);
    db->run("TRUNCATE " + to + "s; ALTER TABLE " + to + "s ALTER value TYPE " + to);
    co_await pool->shared("db").query(insert, text);
    CHECK(db->value<std::string>("TABLE " + to + "s") == text);
    CHECK_VALUE(pool->shared("db").read(find, text), 1);
  }
}

POOL_TEST("a statement with strings stays prepared where no schema change can bend them") {
  db->run("CREATE TABLE item (id int, name varchar, body jsonb)");
  start();
  auto conn = co_await pool->acquire("db");
  for (const char* kept :
       {"INSERT INTO item (name) VALUES ($1)", "INSERT INTO item (body) VALUES ($1::jsonb)",
        "UPDATE item SET id = CAST($1 AS int)", "SELECT FROM item WHERE id = $1"}) {
    co_await conn.query(kept, "1");
    co_await conn.query(kept, "2");
    CHECK_VALUE(executions(conn, kept), 2);
  }
}

POOL_TEST("the cache carries nothing over from a holder's own search path or temporary table") {
  db->run(
      "CREATE SCHEMA a; CREATE SCHEMA b;"
      "CREATE TABLE a.item (id int); CREATE TABLE b.item (id text)");
  start();
  for (int round = 0; round < 12; ++round) {
    const std::string schema = round % 2 == 0 ? "a" : "b";
    auto conn = co_await pool->acquire("db");
    auto open = co_await conn.begin();
    if (round < 4) {
      co_await open.query("SET LOCAL search_path = " + schema);
    } else if (round < 8) {
      co_await open.query("SELECT set_config('search_path', $1, true)", schema);
    } else {
      co_await open.query("CREATE TEMP TABLE item AS TABLE " + schema + ".item");
    }
    CHECK_VALUE(open.commit("SELECT (SELECT id FROM item UNION ALL SELECT '7')"), "7");
  }
}

POOL_TEST("a statement can have more strings than libpq could have described") {
  start();
  std::string sql = "SELECT 'x' IN ($1";
  copool::params strings{"x"};
  for (int number = 2; number <= 8000; ++number) {
    sql += ",$" + std::to_string(number);
    strings.add("y");
  }
  CHECK_VALUE(pool->shared("db").query(sql + ')', strings), true);
}
