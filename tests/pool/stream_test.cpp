#include "support/fixture.hpp"

namespace {

// In the select list, the server makes rows as they are sent.
// Wide, so that even a sanitized build skips a full socket's worth within the cancel's time limit.
constexpr const char* endless_rows = "SELECT generate_series(1, 100000000000), repeat('x', 1000)";

}  // namespace

POOL_TEST("a stream gives every row in order and then none") {
  start();
  for (int round = 0; round < 3; ++round) {
    auto conn = co_await pool->acquire("db");
    auto rows =
        co_await conn.stream("SELECT g, 'row ' || g FROM generate_series(1, $1) g", 5000 * round);
    CHECK_FAILS(conn.query("SELECT 1"), errc::busy);
    int count = 0;
    bool in_order = true;
    while (const auto next = co_await rows.next()) {
      ++count;
      in_order = in_order &&
                 next->as<int, std::string>() == std::tuple{count, "row " + std::to_string(count)};
    }
    CHECK(in_order);
    CHECK(count == 5000 * round);
    const auto after_the_end = co_await rows.next();
    CHECK_FALSE(after_the_end);
    CHECK_VALUE(conn.query("SELECT 1"), 1);
  }
}

POOL_TEST("an error can follow a stream's rows") {
  start();
  auto conn = co_await pool->acquire("db");
  auto rows = co_await conn.stream("SELECT 192 / (33 - g) FROM generate_series(1, 40) g");
  const auto first = co_await rows.next();
  CHECK((*first)[0].as<int>() == 6);
  for (int i = 1; i < 32; ++i) co_await rows.next();
  CHECK_FAILS(rows.next(), "22012");
  CHECK_FAILS(rows.next(), errc::detached);
  CHECK_VALUE(conn.query("SELECT 1"), 1);
}

POOL_TEST("a stream that is not read holds the server back") {
  start();
  auto conn = co_await pool->acquire("db");
  auto rows = co_await conn.stream(endless_rows);
  co_await rows.next();
  UNTIL(db.backends("wait_event = 'ClientWrite'") == 1);
  rows = {};
  CHECK_VALUE(conn.query("SELECT 1"), 1);
  conn.release();
  const std::string log = co_await all_events();
  CHECK(log.empty());
  CHECK(stats().created == 1);
}

POOL_TEST("dropping a stream does not fail its transaction") {
  db->run("CREATE TABLE item (id int)");
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  auto rows =
      co_await open.stream("INSERT INTO item SELECT generate_series(1, 20000) RETURNING id");
  co_await rows.next();
  rows = {};
  co_await open.commit();
  CHECK(count("item") == 20000);

  open = co_await conn.begin();
  rows = co_await open.stream(endless_rows);
  co_await rows.next();
  rows = {};
  co_await open.rollback();
  CHECK_VALUE(conn.query("SELECT 1"), 1);
}

POOL_TEST("what is attached at return is detached as a leak and the connection stays") {
  db->run("CREATE TABLE item (id int)");
  start();
  auto conn = co_await pool->acquire("db", {.label = "export"});
  auto rows = co_await conn.stream(endless_rows);
  co_await rows.next();
  conn.release();
  CHECK_FAILS(rows.next(), errc::detached);

  conn = co_await pool->acquire("db");
  auto output = co_await conn.copy_out(std::string{"COPY ("} + endless_rows + ") TO STDOUT");
  co_await output.read();
  conn.release();
  CHECK_FAILS(output.read(), errc::detached);

  conn = co_await pool->acquire("db");
  auto input = co_await conn.copy_in("COPY item FROM STDIN");
  for (int i = 0; i < 50'000; ++i) co_await input.write("1\n");
  conn.release();
  CHECK_FAILS(input.finish(), errc::detached);

  conn = co_await pool->acquire("db");
  auto pipelined = spawn(
      conn.run(copool::pipeline{}.add("INSERT INTO item VALUES (1)").add("SELECT pg_sleep(600)")));
  UNTIL(db.backends("wait_event = 'PgSleep'") == 1);
  conn.release();
  UNTIL(pipelined.done());
  CHECK(pipelined->code() == errc::detached);

  co_await expect_full_capacity();
  CHECK(count("item") == 0);
  CHECK(stats().created == 1);
  co_await all_events();
  const auto leaks = events.of(event_kind::query_leak);
  REQUIRE(leaks.size() == 4);
  CHECK(leaks[0].label == "export");
  CHECK(leaks[0].severity == copool::severity::error);
}

POOL_TEST("COPY carries data in and out unchanged however it is cut") {
  db->run("CREATE TABLE item (id int, note text)");
  start();
  co_await use_at_once(1);
  std::string data;
  for (int i = 0; i < 200'000; ++i)
    data += std::to_string(i) + "\tnote " + std::to_string(i) + '\n';

  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin();
  auto input = co_await open.copy_in("COPY item FROM STDIN");
  std::mt19937 random{Catch::rngSeed()};
  for (std::size_t at = 0; at < data.size();) {
    const std::size_t size = random() % (std::size_t{1} << (random() % 20));
    co_await input.write(data.substr(at, size));
    at += size;
  }
  const std::uint64_t copied = co_await input.finish();
  CHECK(copied == 200'000);
  CHECK(count("item") == 0);
  co_await open.commit();

  auto output = co_await conn.copy_out("COPY (SELECT * FROM item ORDER BY id) TO STDOUT");
  std::string read;
  while (const auto rows = co_await output.read()) read += *rows;
  CHECK((read == data));
  output = co_await conn.copy_out("COPY (SELECT 1 WHERE false) TO STDOUT");
  const auto none = co_await output.read();
  CHECK_FALSE(none);
}

POOL_TEST("a bad or unfinished COPY stores nothing and costs no connection") {
  db->run("CREATE TABLE item (id int)");
  start();
  for (int round = 0; round < 2; ++round) {
    auto conn = co_await pool->acquire("db");
    CHECK_FAILS(conn.copy_in("COPY missing FROM STDIN"), "42P01");
    CHECK_FAILS(conn.copy_out("COPY missing TO STDOUT"), "42P01");
    CHECK_FAILS(conn.copy_in("SELECT 1"), errc::bad_argument);
    auto input = co_await conn.copy_in("COPY item FROM STDIN");
    co_await input.write("1\nnot a number\n");
    for (int i = 0; i < 100; ++i) co_await input.write(std::string(50'000, '\n'));
    CHECK_FAILS(input.finish(), "22P02");
    input = co_await conn.copy_in("COPY item FROM STDIN");
    co_await input.write("1\n");
    input = {};
    CHECK_VALUE(conn.query("SELECT count(*) FROM item"), 0);
  }
  CHECK(stats().created == 1);
}

POOL_TEST("a subscription gets notifications on a connection of its own") {
  start();
  const std::vector<std::string> channels{"orders", "Odd \"name\"; --"};
  auto news = co_await pool->listen("db", channels);
  co_await expect_full_capacity();
  auto abandoned = spawn(news.next());
  co_await asio::post(io, asio::use_awaitable);
  abandoned.cancel();
  UNTIL(abandoned.done());
  db->run(
      "SELECT pg_notify('orders', '1'), pg_notify('elsewhere', '2'), pg_notify('Odd \"name\"; --', "
      "'3')");
  const copool::notification first = co_await news.next();
  const copool::notification second = co_await news.next();
  CHECK(first.channel + first.payload == "orders1");
  CHECK(second.channel + second.payload == channels[1] + "3");
  CHECK_FALSE(first.missed);
  CHECK_FAILS(pool->listen("db", ""), errc::bad_argument);

  auto orphaned = spawn(news.next());
  co_await asio::post(io, asio::use_awaitable);
  news = {};
  UNTIL(orphaned.done() && db.backends() == 1);
  CHECK(orphaned->code() == errc::detached);
}

POOL_TEST("a subscription reconnects and says that it may have missed something") {
  start_behind_proxy();
  auto news = co_await pool->listen("db", {"orders", std::string{"returns"}});
  wire->admit(support::proxy::admission::refuse);
  wire->cut_open();
  auto next = spawn(news.next());
  UNTIL(wire->connections_seen() > 3);
  wire->admit(support::proxy::admission::forward);
  UNTIL(next.done());
  CHECK((*next)->missed);
  db->run("NOTIFY orders, 'back'");
  const copool::notification after = co_await news.next();
  CHECK(after.payload == "back");

  next = spawn(news.next());
  co_await pool->close(1h);
  UNTIL(next.done());
  CHECK(next->code() == errc::pool_closed);
}

POOL_TEST("a COPY that fails before it reads any data leaves later replies in step") {
  db->run("CREATE VIEW item AS SELECT 1 AS id");
  start();
  auto conn = co_await pool->acquire("db");
  CHECK_FAILS(conn.copy_in("COPY item FROM STDIN; SELECT 1"), errc::bad_argument);
  const auto load = [&]() -> task {
    auto input = co_await conn.copy_in("COPY item FROM STDIN");
    co_await input.write("1\n");
    co_await input.finish();
  };
  CHECK_FAILS(load(), "42809");
  CHECK_FAILS(conn.query("SELECT 1 / 0"), "22012");
  CHECK_VALUE(conn.query("SELECT 2"), 2);
}
