#include "fleet/cluster.hpp"

#include <asio/experimental/awaitable_operators.hpp>

#include <thread>

using fleet::cluster;

namespace {

task expect_gap_then_news_from(copool::subscription& notes, const copool::testing::server& sender) {
  const copool::notification gap = co_await notes.next();
  CHECK(gap.missed);
  cluster::run(sender, "NOTIFY news, 'hello'");
  const copool::notification note = co_await notes.next();
  CHECK(note.payload == "hello");
}

}  // namespace

POOL_TEST("a subscription alone leaves an old primary that has turned read-only") {
  cluster servers;
  base.conninfo = cluster::conninfo(servers.primary.port(), servers.standby.port());
  start();
  auto notes = co_await pool->listen("db", "news");
  cluster::fence(servers.primary);
  servers.standby.promote();
  co_await expect_gap_then_news_from(notes, servers.standby);
  UNTIL(events.text().find("refuses writes") != std::string::npos);
}

POOL_TEST("a subscription alone leaves an old primary that is silent") {
  cluster servers;
  base.conninfo = cluster::conninfo(servers.primary.port(), servers.standby.port());
  base.query_timeout = 20s;
  start();
  auto notes = co_await pool->listen("db", "news");
  servers.primary.freeze();
  servers.standby.promote();
  co_await expect_gap_then_news_from(notes, servers.standby);
}

POOL_TEST("a subscription can be cancelled or destroyed during a heartbeat") {
  cluster servers;
  support::proxy to_standby{servers.standby.port()};
  base.conninfo = cluster::conninfo(servers.primary.port(), to_standby.port());
  start();
  auto notes = co_await pool->listen("db", "news");
  for (const bool is_destroyed : {false, true}) {
    const auto looks = to_standby.connections_seen();
    servers.primary.freeze();
    auto waiting = spawn(notes.next());
    UNTIL(to_standby.connections_seen() > looks);  // The scout has seen it wait.
    if (is_destroyed) {
      notes = {};
    } else {
      waiting.cancel();
    }
    UNTIL(waiting.done());
    CHECK(!*waiting);
    servers.primary.thaw();
    if (is_destroyed) break;
    cluster::run(servers.primary, "NOTIFY news, 'hello'");
    const copool::notification note = co_await notes.next();
    CHECK((note.payload == "hello" || note.missed));
  }
  const std::string logged = co_await all_events();
  CHECK(logged.empty());
}

POOL_TEST("a subscription waits while its server is back as a standby") {
  copool::testing::server only;
  base.conninfo = only.conninfo();
  start();
  auto notes = co_await pool->listen("db", "news");
  const auto folder = cluster::run(only, "SHOW data_directory").value<std::string>();
  cluster::run(only, "COPY (SELECT) TO '" + folder + "/standby.signal'");
  only.restart();
  auto waiting = spawn(notes.next());
  UNTIL(only.log().find("LISTEN during recovery") != std::string::npos);
  only.promote();
  UNTIL(waiting.done());
  REQUIRE(*waiting);
  CHECK((*waiting)->missed);
}

POOL_TEST("a subscription that races a timer loses no notification") {
  using asio::experimental::awaitable_operators::operator||;
  support::proxy refusing{db.port()};
  refusing.admit(support::proxy::admission::refuse);
  base.conninfo = db.conninfo() + " host=127.0.0.1,127.0.0.1 port=" + std::to_string(db.port()) +
                  ',' + std::to_string(refusing.port());
  start();
  auto notes = co_await pool->listen("db", "news");
  constexpr int last = 500;
  const std::jthread sender{[conninfo = db.conninfo()] {
    support::observer{conninfo}.run(
        "DO $$BEGIN FOR n IN 1.." + std::to_string(last) +
        " LOOP PERFORM pg_notify('news', n::text), pg_sleep(0.0005); COMMIT; END LOOP; END$$");
  }};
  asio::steady_timer timer{io};
  for (int next = 1; next <= last;) {
    timer.expires_after(std::chrono::microseconds{500 + (next * 7 % 1000)});
    const auto first = co_await (notes.next() || timer.async_wait(asio::use_awaitable));
    if (first.index() == 0) REQUIRE(std::get<0>(first).payload == std::to_string(next++));
  }
}
