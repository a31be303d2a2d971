#include "fleet/cluster.hpp"

using fleet::cluster;
using fleet::port_sql;

namespace {

const copool::acquire_options any_server{.accept_replica = true};

void add_replica(copool::base_config& base, const cluster& servers) {
  base.conninfo = cluster::conninfo(servers.primary);
  base.size = 3;
  base.replicas = {{.name = "one", .conninfo = cluster::conninfo(servers.standby)}};
}

asio::awaitable<std::int64_t> port_of_lease(copool::pool& pool) {
  auto conn = co_await pool.acquire("db", {.accept_replica = true});
  co_return co_await value_of(conn.query(port_sql));
}

// A replica that is slow to answer is passed over, so one request proves nothing.
task until_served_by(copool::pool& pool, const copool::testing::server& wanted) {
  for (int attempt = 0; attempt < 3000; ++attempt) {
    const std::int64_t leased = co_await port_of_lease(pool);
    const std::int64_t shared = co_await value_of(pool.shared("db", any_server).read(port_sql));
    if (leased == wanted.port() && shared == wanted.port()) co_return;
    co_await support::sleep(10ms);
  }
  FAIL("requests never reached the server");
}

asio::awaitable<std::int64_t> port_of_transaction(copool::transaction& open) {
  co_return co_await value_of(open.query(port_sql));
}

}  // namespace

POOL_TEST("only requests that accept a replica go to one") {
  const cluster servers;
  add_replica(base, servers);
  base.ping_timeout = 30s;
  start();
  co_await pool->ready(60s);
  co_await until_served_by(*pool, servers.standby);
  const std::int64_t port = co_await pool->transact(
      "db", {.accept_replica = true, .read_only = true}, port_of_transaction);
  CHECK(port == servers.standby.port());
  auto report = co_await pool->dedicated("db", any_server);
  CHECK_VALUE(report.query(port_sql), servers.standby.port());
  CHECK(pool->stats("db/one").created > 0);

  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query(port_sql), servers.primary.port());
  CHECK_VALUE(pool->shared("db").read(port_sql), servers.primary.port());
  CHECK_VALUE(pool->shared("db", any_server).query(port_sql), servers.primary.port());
  CHECK(stats().in_use >= 1);

  base.replicas.clear();
  pool->reconfigure({.bases = {base}});
  CHECK_VALUE(pool->shared("db", any_server).read(port_sql), servers.primary.port());
  CHECK_FAILS(pool->acquire("db/one"), errc::unknown_base);
}

POOL_TEST("requests go to the least busy replica") {
  const cluster servers;
  add_replica(base, servers);
  base.size = 10;
  base.ping_timeout = 30s;
  base.max_replica_lag = 1min;
  base.replicas.push_back({.name = "two", .conninfo = base.replicas[0].conninfo});
  start();
  co_await pool->ready(60s);
  const copool::inspector figures{*pool};
  UNTIL(std::ranges::count(figures.snapshot().bases, true,
                           &copool::base_snapshot::replica_usable) == 2);
  std::vector<copool::lease> held;
  while (held.size() < 6) held.push_back(co_await pool->acquire("db/one"));
  while (held.size() < 10) held.push_back(co_await pool->acquire("db", any_server));
  UNTIL(pool->stats("db/one").in_use == 6 && pool->stats("db/two").in_use == 4);
  CHECK(stats().in_use == 0);
}

POOL_TEST("a replica is skipped while it lags but not while its primary is quiet") {
  const cluster servers;
  add_replica(base, servers);
  base.max_replica_lag = 200ms;
  cluster::run(servers.primary, "INSERT INTO item VALUES (1)");
  support::observer standby{servers.standby.conninfo()};
  UNTIL(standby.value<bool>(
      "SELECT coalesce(now() - pg_last_xact_replay_timestamp() > '400ms', false)"));
  start();
  co_await until_served_by(*pool, servers.standby);

  standby.run("SELECT pg_wal_replay_pause()");
  UNTIL(standby.value<std::string>("SELECT pg_get_wal_replay_pause_state()") == "paused");
  cluster::run(servers.primary, "INSERT INTO item VALUES (2)");
  UNTIL(standby.value<bool>("SELECT pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn()"));
  co_await support::sleep(base.max_replica_lag);
  CHECK_VALUE(pool->shared("db", any_server).read("SELECT count(*) FROM item"), 2);
  UNTIL(events.text().find("max_replica_lag") != std::string::npos);

  standby.run("SELECT pg_wal_replay_resume()");
  co_await until_served_by(*pool, servers.standby);

  // Having replayed all that it received means nothing once it receives no more.
  standby.run("ALTER SYSTEM SET primary_conninfo = ''");
  standby.run("SELECT pg_reload_conf()");
  UNTIL(events.text().find("not connected") != std::string::npos);
  CHECK_VALUE(pool->shared("db", any_server).read(port_sql), servers.primary.port());
}

POOL_TEST("a skipped replica's new reason is reported") {
  cluster servers;
  add_replica(base, servers);
  base.max_replica_lag = 200ms;
  servers.standby.stop();
  start();
  co_await port_of_lease(*pool);
  UNTIL(events.text().find("is being skipped") != std::string::npos);
  servers.primary.stop();
  servers.standby.start();
  UNTIL(events.text().find("not connected") != std::string::npos);
}

POOL_TEST("a replica that has restarted is used while its primary is quiet") {
  cluster servers;
  add_replica(base, servers);
  base.max_replica_lag = 200ms;
  base.ping_timeout = 30s;
  support::observer primary{servers.primary.conninfo()};
  // The server also writes unasked, now and then, and a round in which it did shows nothing.
  bool was_quiet = false;
  for (int round = 0; round < 4 && !was_quiet; ++round) {
    pool.reset();
    primary.run("CHECKPOINT");
    const auto written = primary.value<std::string>("SELECT pg_current_wal_flush_lsn()::text");
    UNTIL(cluster::run(servers.standby, "SELECT pg_last_wal_replay_lsn() >= '" + written + "'")
              .value<bool>());
    servers.standby.restart();
    co_await support::sleep(base.max_replica_lag);
    start();
    co_await until_served_by(*pool, servers.standby);
    was_quiet = primary.value<bool>("SELECT pg_current_wal_flush_lsn() = '" + written + "'");
  }
  CHECK(was_quiet);
}

POOL_TEST("requests fall back to the primary when a replica stops, freezes or is promoted") {
  cluster servers;
  add_replica(base, servers);
  base.max_replica_lag = 400ms;
  base.ping_timeout = 300ms;
  start();
  co_await until_served_by(*pool, servers.standby);
  servers.standby.stop(copool::testing::stop_mode::immediate);
  CHECK_VALUE(pool->shared("db", any_server).read(port_sql), servers.primary.port());
  const std::int64_t port = co_await port_of_lease(*pool);
  CHECK(port == servers.primary.port());
  co_await pool->ready(60s);

  servers.standby.start();
  co_await until_served_by(*pool, servers.standby);
  servers.standby.freeze();
  co_await support::sleep(base.max_replica_lag);
  CHECK_VALUE(pool->shared("db", any_server).read(port_sql), servers.primary.port());
  servers.standby.thaw();
  co_await until_served_by(*pool, servers.standby);

  servers.standby.promote();
  UNTIL(events.text().find("no standby") != std::string::npos);
  CHECK_VALUE(pool->shared("db", any_server).read(port_sql), servers.primary.port());
}

POOL_TEST("a request that falls back from a full replica is no time-out") {
  const cluster servers;
  add_replica(base, servers);
  base.size = 1;
  base.max_replica_lag = 1min;
  base.ping_timeout = 200ms;
  start();
  const copool::inspector figures{*pool};
  co_await until_served_by(*pool, servers.standby);
  const auto held = co_await pool->acquire("db/one");
  const std::int64_t port = co_await port_of_lease(*pool);
  CHECK(port == servers.primary.port());
  CHECK_VALUE(pool->shared("db", any_server).read(port_sql), servers.primary.port());
  CHECK_FAILS(pool->acquire("db/one", {.timeout = 1ms}), errc::acquire_timeout);
  CHECK(pool->stats("db/one").timeouts == 1);
  std::uint64_t by_label = 0;
  for (const auto& each : figures.snapshot().bases) {
    for (const auto& label : each.labels) by_label += label.timeouts;
  }
  CHECK(by_label == 1);
}

POOL_TEST("a replica that follows a replaced primary is skipped") {
  cluster servers;
  const auto left_behind = copool::testing::server::standby_of(servers.primary);
  base.conninfo = cluster::conninfo(servers.primary.port(), servers.standby.port());
  base.replicas = {{.name = "one", .conninfo = cluster::conninfo(left_behind)}};
  base.max_replica_lag = 300ms;
  base.ping_timeout = 30s;
  start();
  co_await until_served_by(*pool, left_behind);
  servers.standby.promote();
  // That puts it ahead of the new primary.
  cluster::run(servers.primary, "CREATE TABLE lost AS SELECT generate_series(1, 10000)");
  cluster::fence(servers.primary);
  co_await pool->shared("db").query("INSERT INTO item VALUES (1)");
  co_await support::sleep(base.max_replica_lag);
  for (int i = 0; i < 20; ++i) {
    CHECK_VALUE(pool->shared("db", any_server).read("SELECT count(*) FROM item"), 1);
    co_await support::sleep(20ms);
  }
}

POOL_TEST("replicas under a budget are checked only when they are wanted") {
  const cluster servers;
  add_replica(base, servers);
  base.max_replica_lag = 80ms;
  base.replicas[0].budget = "standby";
  config.budgets = {{.name = "standby", .connections = 2}};
  start();
  co_await pool->ready(60s);
  const copool::inspector figures{*pool};
  UNTIL(std::ranges::none_of(figures.snapshot().bases,
                             [](auto& each) { return each.replica_usable.has_value(); }));
  co_await until_served_by(*pool, servers.standby);
}
