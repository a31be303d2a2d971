#include "fleet/cluster.hpp"
#include "fleet/pgbouncer.hpp"

using fleet::cluster;
using fleet::port_sql;

namespace {

constexpr const char* write_sql = "INSERT INTO item VALUES (1) RETURNING inet_server_port()";

task fill_with_connections(copool::pool& pool, const char* name) {
  auto first = co_await pool.acquire(name);
  auto second = co_await pool.acquire(name);
  co_await first.native_handle();
  co_await first.query(write_sql);
  co_await second.query(write_sql);
}

// A PgBouncer for each server. Both have had a backend, whose parameters they go on reporting.
struct pooled_cluster : cluster {
  pooled_cluster() {
    for (const std::string& each : {first->conninfo(), second.conninfo()})
      support::observer{each}.run("SELECT 1");
  }
  [[nodiscard]] std::string both() const {
    return second.conninfo() + " connect_timeout=600 host=" + first->host() + ',' + second.host();
  }

  std::unique_ptr<fleet::pgbouncer> first = std::make_unique<fleet::pgbouncer>(primary);
  fleet::pgbouncer second{standby};
};

}  // namespace

POOL_TEST("after a promotion writes go to the new primary though the old one still answers") {
  cluster servers;
  base.conninfo = cluster::conninfo(servers.standby.port(), servers.primary.port());
  base.size = 2;
  for (const char* name : {"shared", "transaction"}) {
    config.bases.push_back(base);
    config.bases.back().name = name;
  }
  config.bases[0].conninfo += " target_session_attrs=primary";
  base.reset_session = false;
  start();
  for (const char* name : {"db", "shared", "transaction"})
    co_await fill_with_connections(*pool, name);
  auto notes = co_await pool->listen("db", "news");
  cluster::fence(servers.primary);
  servers.standby.promote();

  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query(write_sql), servers.standby.port());
  CHECK_VALUE(pool->shared("shared").query(write_sql), servers.standby.port());
  auto other = co_await pool->acquire("transaction");
  auto open = co_await other.begin();
  CHECK_VALUE(open.commit(write_sql), servers.standby.port());
  const copool::notification note = co_await notes.next();
  CHECK(note.missed);

  support::observer old{servers.primary.conninfo()};
  UNTIL(old.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'app'") == 0);
  CHECK(old.value("SELECT count(*) FROM item") == 6);
  UNTIL(events.count(event_kind::failover) >= 3);
}

POOL_TEST("a request waits out a failover in which the old primary is silent") {
  cluster servers;
  base.conninfo =
      cluster::conninfo(servers.primary.port(), servers.standby.port()) + " connect_timeout=600";
  start();
  servers.primary.freeze();
  auto waiting = spawn(pool->shared("db").query(write_sql));
  UNTIL(stats().waiting == 1);
  co_await support::sleep(600ms);  // Long enough for the standby to have said no once.
  CHECK(!waiting.done());
  servers.standby.promote();
  UNTIL(waiting.done());
  CHECK((*waiting)->value<int>() == servers.standby.port());
}

POOL_TEST("one address that passes from an old primary to a new one is followed") {
  const copool::testing::server only;
  cluster::run(only, "CREATE TABLE item (id int)");
  base.conninfo = only.conninfo();
  start();
  co_await pool->shared("db").query(write_sql);
  cluster::fence(only);
  // Reads go on, on connections that are replaced until one takes writes.
  auto conn = co_await pool->acquire("db");
  CHECK_VALUE(conn.query("SELECT count(*) FROM item"), 1);
  conn.release();
  UNTIL(stats().closed == 1);
  CHECK_FAILS(pool->shared("db").query(write_sql), "25006");
  UNTIL(stats().open == 0);
  co_await all_events();
  CHECK(events.count(event_kind::failover) == 1);
}

POOL_TEST("a holder's own read-only transaction or session evicts nothing") {
  db->run("CREATE TABLE item (id int)");
  start();
  auto conn = co_await pool->acquire("db");
  auto open = co_await conn.begin({.read_only = true});
  CHECK_FAILS(open.query(write_sql), "25006");
  co_await open.rollback();
  for (const char* sql : {"SET default_transaction_read_only = on",
                          "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
                          "SELECT set_config('default_transaction_read_only', 'on', false)"}) {
    conn = {};
    conn = co_await pool->acquire("db");
    co_await conn.query(sql);
    CHECK_FAILS(conn.query(write_sql), "25006");
  }
  conn = {};
  conn = co_await pool->acquire("db");
  co_await conn.query("SELECT set_config($1, 'on', false)", "default_transaction_read_only");
  CHECK_FAILS(conn.query(write_sql), "25006");
  conn = {};
  conn = co_await pool->acquire("db", {.settings = {{"default_transaction_read_only", "on"}}});
  CHECK_FAILS(conn.query(write_sql), "25006");
  conn = {};
  CHECK_FAILS(pool->shared("db").read(write_sql), "25006");
  co_await pool->shared("db").query(write_sql);
  CHECK(stats().created == 1);
  CHECK(stats().closed == 0);
}

POOL_TEST("a base that asks to be read-only reaches the primary and sees no failover") {
  const cluster servers;
  const copool::base_config plain = base;
  for (const bool has_several_hosts : {false, true}) {
    for (const bool by_option : {false, true}) {
      base = plain;
      base.conninfo = cluster::conninfo(servers.primary);
      if (has_several_hosts)
        base.conninfo = cluster::conninfo(servers.standby.port(), servers.primary.port());
      if (by_option) {
        base.conninfo += " options=--default-transaction-read-only=TRUE";
      } else {
        base.settings["default_transaction_read_only"] = "on";
      }
      start();
      CHECK_FAILS(pool->shared("db").query(write_sql), "25006");
      auto conn = co_await pool->acquire("db");
      CHECK_FAILS(conn.query(write_sql), "25006");
      CHECK_VALUE(conn.query(port_sql), servers.primary.port());
      conn.release();
      co_await expect_full_capacity();
      CHECK(stats().created == 1);
      const std::string logged = co_await all_events();
      CHECK_THAT(logged, !Contains("failover"));
    }
  }
}

POOL_TEST("a silent or refusing host doesn't use up the time-out of the others") {
  support::proxy silent{db.port()};
  silent.admit(support::proxy::admission::swallow);
  support::proxy refusing{db.port()};
  refusing.admit(support::proxy::admission::refuse);
  const std::string dead_ports =
      std::to_string(silent.port()) + ',' + std::to_string(refusing.port());
  base.conninfo = db.conninfo() +
                  " connect_timeout=600 host=127.0.0.1,127.0.0.1,localhost port=" + dead_ports +
                  ',' + std::to_string(db.port());
  start();
  CHECK_VALUE(pool->shared("db").read(port_sql), db.port());
  CHECK(silent.connections_seen() == 1);

  base.conninfo = db.conninfo() + " connect_timeout=1 host=127.0.0.1,127.0.0.1 port=" + dead_ports;
  start();
  auto patient = spawn(pool->acquire("db"));
  UNTIL(stats().errors > 0);
  const copool::error failure = co_await failure_of(pool->acquire("db", {.timeout = 1ms}));
  CHECK_THAT(failure.what(), Contains("no answer") && Contains(std::to_string(refusing.port())));
  patient.cancel();
}

POOL_TEST("target_session_attrs chooses among several hosts") {
  const cluster servers;
  const std::string both = cluster::conninfo(servers.primary.port(), servers.standby.port());
  for (const char* kind : {"standby", "prefer-standby", "read-only"}) {
    base.conninfo = both + " target_session_attrs=" + kind;
    start();
    CHECK_VALUE(pool->shared("db").read(port_sql), servers.standby.port());
  }
  base.conninfo = cluster::conninfo(servers.standby.port(), servers.primary.port()) +
                  " target_session_attrs=any";
  start();
  CHECK_VALUE(pool->shared("db").read(port_sql), servers.standby.port());
  base.conninfo = cluster::conninfo(servers.standby) + " host=localhost";
  start();
  CHECK_VALUE(pool->shared("db").read(port_sql), servers.standby.port());
}

POOL_TEST("statements stuck on a silent primary are cut off once another is promoted") {
  cluster servers;
  base.conninfo = cluster::conninfo(servers.primary.port(), servers.standby.port());
  base.size = 2;
  start();
  co_await fill_with_connections(*pool, "db");
  auto slow = co_await pool->acquire("db");
  co_await slow.query("SELECT pg_sleep(0.7)");
  CHECK(stats().closed == 0);

  servers.primary.freeze();
  auto stuck = spawn(slow.query(write_sql));
  servers.standby.promote();
  UNTIL(stuck.done());
  CHECK(stuck->code() == errc::outcome_unknown);
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.standby.port());
}

POOL_TEST("an old primary that refuses logins is passed over, and a wrong password still fails") {
  cluster servers;
  const std::string both = cluster::conninfo(servers.primary.port(), servers.standby.port());
  config.bases = {{.name = "wrong", .conninfo = both + " password=wrong", .acquire_timeout = 60s}};
  base.conninfo = both;
  start();
  CHECK_FAILS(pool->acquire("wrong"), errc::connect_failed);
  servers.standby.promote();
  cluster::run(servers.primary, "ALTER ROLE app NOLOGIN");
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.standby.port());
}

POOL_TEST("a connection that was read-only from the start is replaced when it refuses a write") {
  db->run("CREATE TABLE item (id int); GRANT ALL ON item TO PUBLIC");
  db->run("ALTER ROLE " + db.name() + " SET default_transaction_read_only = on");
  base.conninfo = db.conninfo_as_role();
  start();
  CHECK_FAILS(pool->shared("db").read(write_sql), "25006");
  co_await expect_full_capacity();
  CHECK(stats().closed == 0);
  db->run("ALTER ROLE " + db.name() + " RESET ALL");
  CHECK_FAILS(pool->shared("db").query(write_sql), "25006");
  UNTIL(stats().closed == 1);
  CHECK_VALUE(pool->shared("db").query(write_sql), db.port());
}

POOL_TEST("behind PgBouncers, writes leave an old primary that has turned read-only") {
  pooled_cluster servers;
  base.conninfo = servers.both();
  start();
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.primary.port());
  cluster::fence(servers.primary);
  servers.standby.promote();
  CHECK_FAILS(pool->shared("db").query(write_sql), "25006");
  UNTIL(stats().closed == 1);
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.standby.port());
}

POOL_TEST("behind PgBouncers, writes leave one whose server has stopped") {
  pooled_cluster servers;
  base.conninfo = servers.both();
  config.bases.push_back(base);
  config.bases.back().name = "unused";
  start();
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.primary.port());
  servers.primary.stop();
  servers.standby.promote();
  CHECK_VALUE(pool->shared("unused").query(write_sql), servers.standby.port());

  // The pooler keeps it in its queue, unless it has hung up already.
  auto stuck = spawn(pool->shared("db").query(write_sql));
  UNTIL(stuck.done());
  CHECK((*stuck || stuck->code() == errc::outcome_unknown));
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.standby.port());
}

POOL_TEST("behind PgBouncers, writes leave one that has gone with its server") {
  pooled_cluster servers;
  base.conninfo = servers.both();
  start();
  CHECK_VALUE(pool->shared("db").query(write_sql), servers.primary.port());
  servers.first.reset();
  servers.primary.stop();
  UNTIL(stats().open == 0);
  auto waiting = spawn(pool->shared("db").query(write_sql));
  UNTIL(events.text().find("is read-only") != std::string::npos);
  servers.standby.promote();
  UNTIL(waiting.done());
  CHECK((*waiting)->value<int>() == servers.standby.port());
}

POOL_TEST("a busy PgBouncer is waited for though another host refuses the login") {
  const fleet::pgbouncer busy{db, "pool_mode = transaction\ndefault_pool_size = 1"};
  const copool::testing::server stranger;
  support::observer other{busy.conninfo()};
  other.run("BEGIN");
  base.conninfo = busy.conninfo() + " connect_timeout=600 host=" + busy.host() +
                  ",127.0.0.1 port=6432," + std::to_string(stranger.port());
  start();
  auto waiting = spawn(pool->shared("db").read(port_sql));
  UNTIL(stranger.log().find("authentication failed") != std::string::npos);
  co_await support::sleep(1s);  // Longer than a silent login gets after a refusal.
  other.run("COMMIT");
  UNTIL(waiting.done());
  CHECK((*waiting)->value<int>() == db.port());
}

POOL_TEST("behind PgBouncers, target_session_attrs goes by what the servers are now") {
  pooled_cluster servers;
  base.conninfo = servers.both() + " target_session_attrs=standby";
  start();
  CHECK_VALUE(pool->shared("db").read(port_sql), servers.standby.port());
  servers.standby.promote();
  start();
  auto patient = spawn(pool->acquire("db"));
  UNTIL(events.text().find("is no standby") != std::string::npos);
  CHECK(!patient.done());
  patient.cancel();
}
