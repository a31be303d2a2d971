#include "helpers.hpp"

#include <csignal>
#include <thread>

using support::http;
using support::row_of;

namespace {

std::string refusal_of(const copool::monitor_options& options) {
  copool::pool pool{copool::pool_config{.bases = {{.name = "db"}}}};
  try {
    const copool::monitor watching{pool, options};
  } catch (const copool::error& failure) {
    CHECK(failure.code() == errc::bad_config);
    return failure.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("bad options are refused by name") {
  CHECK_THAT(refusal_of({.alerts = {.in_use = 90}}), Contains("alerts.in_use must be a share"));
  CHECK_THAT(refusal_of({.alerts = {.window = 0s}}), Contains("alerts.window"));
  CHECK_THAT(refusal_of({.sample_interval = std::chrono::milliseconds::max()}),
             Contains("sample_interval"));
  CHECK_THAT(refusal_of({.listen = {{.address = "nowhere"}}}), Contains("no IP address"));
  CHECK_THAT(refusal_of({.event_log = copool::event_log_options{}}), Contains("event_log.base"));
  CHECK_THAT(refusal_of({.event_log = {{.base = {.name = "db"}, .retention = 1h}}}),
             Contains("event_log.retention must be from 24 h"));
}

POOL_TEST("the figures follow real requests, by label") {
  config.bases = {{.name = "unused"}, {.name = "pinned", .always_shown = true}};
  start();
  const copool::monitor watching{*pool};
  auto conn = co_await pool->acquire("db", {.label = support::awkward_text, .session = "s1"});
  co_await conn.query("SELECT pg_sleep(0.02)");
  CHECK_FAILS(pool->acquire("db", {.label = "late", .timeout = 1ms}), errc::acquire_timeout);

  CHECK(watching.snapshot().bases.size() == 2);
  CHECK(row_of(watching, "pinned").stats.limit == 5);
  const copool::holder holder = row_of(watching).holders.at(0);
  CHECK(holder.label == support::awkward_text);
  CHECK(holder.session == "s1");
  conn.release();

  const std::string metrics = watching.respond("GET", "/metrics").body;
  CHECK_THAT(metrics, Contains(R"(copool_timeouts_total{base="db",label="late"} 1)"));
  CHECK(support::scratch_folder{}.run("promtool check metrics", metrics).empty());
  const auto labels = row_of(watching).labels;
  const auto used = std::ranges::find(labels, holder.label, &copool::label_figures::label);
  REQUIRE(used != labels.end());
  CHECK(used->wait.count() == 1);
  CHECK(used->hold.count() == 1);
  CHECK(used->statement.sum >= 20ms);
}

POOL_TEST("a lease idle in a transaction is reported while it is, and its alerts come and go") {
  base.hold_warning = 20ms;
  start();
  const copool::monitor watching{*pool,
                                 {.alerts = {.idle_in_transaction_for = 0s, .clear_after = 0s},
                                  .idle_in_transaction_after = 20ms,
                                  .sample_interval = 5ms}};
  auto conn = co_await pool->acquire("db", {.label = "pay"});
  auto work = co_await conn.begin();
  co_await work.query("SELECT 1");
  UNTIL(events.count(event_kind::idle_in_transaction) == 1 &&
        events.text().find("leak (warning)") != std::string::npos &&
        events.text().find("idle_in_transaction (early)") != std::string::npos);
  CHECK(events.of(event_kind::idle_in_transaction)[0].label == "pay");
  CHECK(row_of(watching).idle_in_transaction == 1);

  conn.release();
  UNTIL(events.text().find("leak is over") != std::string::npos &&
        row_of(watching).open_transactions == 1);
  CHECK(row_of(watching).idle_in_transaction == 0);
  CHECK(!watching.snapshot().counts_all_processes);
}

POOL_TEST("quiet pools of any size, and shared statements, raise nothing") {
  config.bases = {{.name = "usual", .conninfo = base.conninfo},
                  {.name = "none", .conninfo = base.conninfo, .size = 0},
                  {.name = "shared", .conninfo = base.conninfo}};
  start();
  // On an overloaded machine, waits are long indeed.
  const copool::monitor watching{*pool, {.alerts = {.mean_wait = 1min}, .sample_interval = 2ms}};
  for (int round = 0; round < 10; ++round) {
    for (const char* name : {"db", "usual", "none"}) {
      auto conn = co_await pool->acquire(name);
      co_await conn.query("SELECT 1");
    }
    co_await pool->shared("shared").read("SELECT 1");
    co_await support::sleep(10ms);
  }
  UNTIL(row_of(watching, "none").wait_p95.has_value());
  CHECK(watching.snapshot().bases.size() == 4);
  CHECK(watching.snapshot().alerts.empty());
  CHECK(events.count(event_kind::alert_raised) == 0);
}

POOL_TEST("the health check answers while every connection is held, and leaves no trace") {
  start();
  const copool::monitor watching{*pool, {.health = {.timeout = 30s}}};
  auto conn = co_await pool->acquire("db", {.label = "holder"});
  const copool::health_report health = co_await watching.check_health();
  REQUIRE(health.bases.size() == 1);
  CHECK(health.bases[0].problem.empty());
  CHECK(watching.respond("GET", "/health").status == 200);

  conn.release();
  UNTIL(stats().idle == 1);
  const auto connects = row_of(watching).connects;
  CHECK(watching.respond("GET", "/health").status == 200);
  CHECK(row_of(watching).connects == connects);
  CHECK(row_of(watching).labels.size() == 1);

  co_await pool->close();
  CHECK(watching.respond("GET", "/health").status == 503);
}

POOL_TEST("the health check of a pool that nothing has asked yet asks the server") {
  config.bases = {{.name = "typo", .conninfo = base.conninfo + " dbname=missing"}};
  start();
  const copool::monitor watching{*pool, {.health = {.timeout = 30s}}};
  const copool::health_report health = co_await watching.check_health();
  CHECK(!health.healthy());
  REQUIRE(health.bases.size() == 2);
  for (const auto& each : health.bases) CHECK(each.problem.empty() == (each.name == "db"));
}

POOL_TEST("a base that allows no dedicated connection can be healthy") {
  base.max_dedicated = 0;
  start();
  const copool::monitor watching{*pool, {.health = {.bases = {"db"}, .timeout = 30s}}};
  const copool::health_report health = co_await watching.check_health();
  CHECK(health.bases.at(0).problem.empty());
}

POOL_TEST("a base with no place in its budget is healthy while its connections answer") {
  config.budgets = {{.name = "all", .connections = 3}};
  base.budget = "all";
  base.size = 5;
  start_behind_proxy();
  const copool::monitor patient{*pool, {.health = {.timeout = 1h}}};
  auto working = co_await pool->acquire("db");
  const auto other = co_await pool->acquire("db");
  auto check = spawn(patient.check_health());
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!check.done() && std::chrono::steady_clock::now() < deadline) {
    co_await working.query("SELECT 1");
    co_await support::sleep(1ms);
  }
  REQUIRE(check.done());
  CHECK((*check)->healthy());
  CHECK(wire->connections_seen() == 2);

  // A statement that times out is no answer.
  wire->admit(support::proxy::admission::swallow);
  wire->swallow_open();
  const copool::monitor hasty{*pool, {.health = {.timeout = 600ms}}};
  auto second = spawn(hasty.check_health());
  const copool::sql doomed = copool::sql{"SELECT 1"}.timeout(300ms);
  CHECK_FAILS(working.query(doomed), errc::query_timeout);
  UNTIL(second.done());
  CHECK(!(*second)->healthy());
  co_await pool->close(0s);
}

POOL_TEST("the pool can be destroyed while its monitor runs and checks it") {
  start();
  const copool::monitor watching{*pool,
                                 {.event_log = {{.base = base, .write_interval = 1ms}},
                                  .health = {.timeout = 30s},
                                  .sample_interval = 1ms}};
  co_await expect_full_capacity();
  auto not_begun = watching.check_health();
  std::atomic<int> status = 0;
  std::jthread checking{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) status = watching.respond("GET", "/health").status;
  }};
  UNTIL(status == 200);
  pool.reset();
  UNTIL(status == 503);
  checking = {};

  const copool::health_report health = co_await std::move(not_begun);
  CHECK_THAT(health.bases.at(0).problem, Contains("closed"));
  CHECK(row_of(watching).stats.open == 0);
}

POOL_TEST("a base that its budget starves raises an alert, far below its own limit") {
  config.budgets = {{.name = "all", .connections = 2}};
  base.budget = "all";
  config.bases = {{.name = "other", .conninfo = base.conninfo, .budget = "all"},
                  {.name = "starved", .conninfo = base.conninfo, .budget = "all"}};
  start();
  const copool::monitor watching{*pool, {.sample_interval = 1ms}};
  const auto one = co_await pool->acquire("db");
  const auto two = co_await pool->acquire("other", {.timeout = 30s});
  for (int i = 0; i < 2; ++i) {
    CHECK_FAILS(pool->acquire("starved", {.timeout = 1ms}), errc::acquire_timeout);
  }
  UNTIL(events.text().find("2 of 2 requests got no connection in time") != std::string::npos);
}

POOL_TEST("connects that failed before the monitor was made raise nothing") {
  config.bases = {{.name = "typo", .conninfo = base.conninfo + " dbname=missing"}};
  start();
  CHECK_FAILS(pool->acquire("typo", {.timeout = 30s}), errc::connect_failed);
  const copool::monitor watching{*pool, {.alerts = {.mean_wait = 1min}, .sample_interval = 1ms}};
  co_await expect_full_capacity();
  UNTIL(row_of(watching).wait_p95.has_value());
  CHECK(row_of(watching, "typo").failed_connects > 0);
  CHECK(watching.snapshot().alerts.empty());
}

POOL_TEST("the health check gives up on a silent server, and names an unknown base") {
  base.ping_after = 1h;
  start_behind_proxy();
  const copool::monitor watching{*pool, {.health = {.bases = {"db", "gone"}, .timeout = 50ms}}};
  co_await expect_full_capacity();
  wire->admit(support::proxy::admission::swallow);
  wire->swallow_open();
  // The first takes the free connection, and the second must connect.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const copool::health_report health = co_await watching.check_health();
    CHECK(!health.healthy());
    CHECK(!health.bases.at(0).problem.empty());
    CHECK_THAT(health.bases.at(1).problem, Contains("gone"));
  }
}

POOL_TEST("a cancelled health check ends at once") {
  start_behind_proxy();
  wire->admit(support::proxy::admission::swallow);
  const copool::monitor watching{*pool, {.health = {.bases = {"db"}, .timeout = 1h}}};
  auto check = spawn(watching.check_health());
  UNTIL(wire->connections_seen() > 0);
  check.cancel();
  UNTIL(check.done());
  CHECK(check->code() == copool::operation_aborted());
  co_await pool->close(0s);
}

POOL_TEST("with 1,000 bases the health check takes the busiest few") {
  for (int i = 0; i < 1000; ++i) {
    config.bases.push_back(
        {.name = "tenant" + std::to_string(i), .conninfo = base.conninfo, .always_shown = true});
  }
  start();
  const copool::monitor watching{*pool, {.health = {.timeout = 30s}}};
  const auto conn = co_await pool->acquire("db");
  const copool::health_report health = co_await watching.check_health();
  CHECK(health.healthy());
  CHECK(health.bases.at(0).name == "db");
  std::uint64_t connects = 0;
  for (const auto& each : watching.snapshot().bases) connects += each.connects;
  CHECK(connects == 1 + 8);
  CHECK(watching.snapshot().bases.size() == 1001);
}

POOL_TEST("bases can come and go under a monitor") {
  start();
  const copool::monitor watching{*pool, {.sample_interval = 1ms}};
  copool::base_config extra{.name = "extra", .conninfo = base.conninfo + " dbname=missing"};
  pool->add_base(extra);
  CHECK_FAILS(pool->acquire("extra"), errc::connect_failed);
  UNTIL(events.count(event_kind::alert_raised) == 1);
  pool->remove_base("extra");
  UNTIL(events.count(event_kind::alert_cleared) == 1);
  CHECK(watching.snapshot().bases.empty());
}

POOL_TEST("the listener only reads, only for loopback names, and shares no port") {
  base.always_shown = true;
  start();
  const copool::monitor watching{*pool, {.listen = copool::listener_options{}}};
  const std::uint16_t port = watching.port();
  CHECK_THAT(http(port, "GET /"), Contains("200 OK") && Contains("default-src 'none'"));
  CHECK_THAT(http(port, "HEAD /metrics"), Contains("200 OK") && !Contains("copool_"));
  CHECK_THAT(http(port, "DELETE /metrics"), Contains(" 405 "));
  for (const char* host : {"localhost:80", "127.0.0.1:1234", "[::1]:80"}) {
    CHECK_THAT(http(port, "GET /metrics", host),
               Contains("copool_connections_limit{base=\"db\"} 1"));
  }
  for (const char* host :
       {"example.test", "localhost.example.test", "127.0.0.1.example.test", ""}) {
    CHECK_THAT(http(port, "GET /metrics", host), Contains(" 403 ") && !Contains("copool_"));
  }
  CHECK_THAT(refusal_of({.listen = {{.port = port}}}), Contains("already in use"));
  CHECK(refusal_of({.listen = copool::listener_options{}}) == "accepted");
  co_return;
}

POOL_TEST("the listener compresses with gzip, and never with Brotli") {
  base.always_shown = true;
  start();
  const copool::monitor watching{*pool, {.listen = copool::listener_options{}}};
  const auto accepting = [&](const std::string& encodings) {
    return http(watching.port(), "GET /metrics", "localhost\r\nAccept-Encoding: " + encodings);
  };
  CHECK_THAT(accepting("gzip, deflate, br"), Contains("Content-Encoding: gzip"));
  CHECK_THAT(accepting("br"), !Contains("Content-Encoding") && Contains("copool_waiting"));
  co_return;
}

POOL_TEST("the listener leaves SIGPIPE to the program, and outlives readers that hang up") {
  for (int i = 0; i < 1000; ++i) {
    config.bases.push_back({.name = "tenant" + std::to_string(i), .always_shown = true});
  }
  start();
  const auto before = std::signal(SIGPIPE, SIG_DFL);
  {
    const copool::monitor watching{*pool, {.listen = copool::listener_options{}}};
    // One reader first: ThreadSanitizer can't see how cpp-httplib guards what it sets up just once.
    CHECK_THAT(http(watching.port(), "GET /"), Contains("200 OK"));
    for (int i = 0; i < 4; ++i) {
      asio::ip::tcp::socket socket{io};
      socket.connect({asio::ip::address_v4::loopback(), watching.port()});
      asio::write(socket,
                  asio::buffer(std::string{"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"}));
    }
    CHECK_THAT(http(watching.port(), "GET /"), Contains("200 OK"));
  }
  CHECK(std::signal(SIGPIPE, before) == SIG_DFL);
  co_return;
}
