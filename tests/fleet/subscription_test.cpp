#include "fleet/cluster.hpp"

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
