#include "helpers.hpp"

#include <cstdlib>
#include <filesystem>
#include <latch>

namespace {

copool::monitor_options logging_to(const copool::base_config& base) {
  return {.event_log = {{.base = base, .write_interval = 5ms, .flush_timeout = 30s}}};
}

void raise_warnings(copool::pool& pool, int count, const std::string& label = "forgetful") {
  const copool::inspector view{pool};
  for (int i = 0; i < count; ++i) {
    view.raise({.kind = event_kind::open_transaction, .base = "db", .label = label});
  }
}

copool::event_log_status log_of(const copool::monitor& watching) {
  return watching.snapshot().event_log.value();
}

task forget_commit(copool::pool& pool) {
  auto conn = co_await pool.acquire("db", {.label = "forgetful", .session = "s1"});
  co_await conn.query("BEGIN");
}

}  // namespace

POOL_TEST("short-lived pools that start at once share one table, and the card sums them") {
  constexpr int others = 6;
  std::latch all_ready{others};
  support::run_on_threads(others, 1, [&](int) -> task {
    const copool::pool_config same{.bases = {base},
                                   .on_event = [&](const auto& each) { events.add(each); }};
    copool::pool other{same};
    copool::monitor_options options = logging_to(base);
    options.event_log->write_interval = 1h;  // Only the flush writes.
    all_ready.arrive_and_wait();
    const copool::monitor watching{other, options};
    co_await forget_commit(other);
  });
  CHECK(events.count(event_kind::events_dropped) == 0);
  CHECK(count("copool_events WHERE kind = 'open_transaction' AND severity = 'warning' AND "
              "label = 'forgetful' AND session = 's1'") == others);

  start();
  const copool::monitor watching{*pool, logging_to(base)};
  co_await forget_commit(*pool);
  UNTIL(support::row_of(watching).open_transactions == others + 1);
  CHECK(watching.snapshot().counts_all_processes);
}

// Hidden: the next test runs it as a process of its own.
TEST_CASE("subprocess", "[.]") {
  const char* conninfo = std::getenv("COPOOL_TEST_LOG_BASE");
  REQUIRE(conninfo != nullptr);
  const copool::base_config base{.name = "db", .conninfo = conninfo, .acquire_timeout = 30s};
  copool::pool pool{copool::pool_config{.bases = {base}}};
  const copool::monitor watching{pool, logging_to(base)};
  asio::io_context io{1};
  support::run(io, forget_commit(pool));
}

POOL_TEST("the card counts the warnings of processes that have ended") {
  start();
  const copool::monitor watching{*pool, logging_to(base)};
  co_await forget_commit(*pool);
  const std::string subprocess = "COPOOL_TEST_LOG_BASE=\"$(cat)\" '" +
                                 std::filesystem::read_symlink("/proc/self/exe").string() +
                                 "' subprocess";
  for (int i = 0; i < 2; ++i) {
    CHECK_THAT(support::scratch_folder{}.run('(' + subprocess + ')', base.conninfo),
               Contains("passed"));
  }
  UNTIL(support::row_of(watching).open_transactions == 3 && log_of(watching).written >= 1);
  CHECK(db->value("SELECT count(DISTINCT process) FROM copool_events") == 3);
}

POOL_TEST("the server can tell the log's connection from the base's") {
  start();
  const copool::monitor watching{*pool, logging_to(base)};
  UNTIL(watching.snapshot().counts_all_processes);
  CHECK(db.backends("application_name = 'copool event log'") == 1);
  CHECK(db.backends("application_name = 'db'") == 0);
}

POOL_TEST("the log works while the pool is full, and after it is closed") {
  start();
  {
    const copool::monitor watching{*pool, logging_to(base)};
    auto conn = co_await pool->acquire("db");
    raise_warnings(*pool, 1200);
    UNTIL(log_of(watching).written >= 1200);
    co_await conn.script("BEGIN; DO $$ BEGIN RAISE NOTICE 'private'; END $$");
    conn.release();
    co_await pool->close();
  }
  CHECK(count("copool_events WHERE kind = 'open_transaction'") == 1201);
  CHECK(events.count(event_kind::notice) == 1);
  CHECK(count("copool_events WHERE kind = 'notice'") == 0);
}

POOL_TEST("names and labels stay text in the log") {
  db->run(R"(CREATE SCHEMA "A b")");
  start();
  copool::monitor_options options = logging_to(base);
  options.event_log->schema = "A b";
  options.event_log->table = "x\"; --'";
  const copool::monitor watching{*pool, options};
  raise_warnings(*pool, 1, support::awkward_text);
  UNTIL(log_of(watching).written == 1);
  CHECK(db->value<std::string>(R"(SELECT label FROM "A b"."x""; --'")") == support::awkward_shown);
}

POOL_TEST("a character that the database's encoding lacks is escaped, and loses no event") {
  const std::string latin = db.name() + "_latin1";
  db->run("CREATE DATABASE " + latin + " ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
  base.name = "café";
  base.conninfo += " dbname=" + latin;
  base.always_shown = true;
  // Each session's warning, all in one batch.
  const auto log_from_another_pool = [&](const std::vector<std::string>& sessions) {
    start();
    copool::monitor_options options = logging_to(base);
    options.event_log->write_interval = 1h;
    const copool::monitor watching{*pool, options};
    const copool::inspector view{*pool};
    for (const std::string& session : sessions) {
      view.raise({.kind = event_kind::open_transaction, .base = "café", .session = session});
    }
  };
  log_from_another_pool({"Ann", "Łukasz", "Bob"});
  log_from_another_pool({"Zoë"});
  CHECK(events.count(event_kind::events_dropped) == 0);
  CHECK(support::observer{base.conninfo + " client_encoding=UTF8"}.value<std::string>(
            "SELECT string_agg(session, ' ' ORDER BY time, number) FROM copool_events") ==
        R"(Ann \xc5\x81ukasz Bob Zoë)");
  {
    start();
    const copool::monitor watching{*pool, logging_to(base)};
    UNTIL(support::row_of(watching, "café").open_transactions == 4);
  }
  db->run("DROP DATABASE " + latin + " (FORCE)");
}

POOL_TEST("old events leave the count and then the table, and a dropped table comes back") {
  base.always_shown = true;
  start();
  const copool::monitor watching{*pool, logging_to(base)};
  UNTIL(watching.snapshot().counts_all_processes);
  db->run(
      "INSERT INTO copool_events SELECT now() - hours * interval '1 hour', 'open_transaction', "
      "'warning', 'db', '', '', '', '', 1, hours FROM unnest('{23, 25, 167, 169}'::int[]) hours");
  UNTIL(count("copool_events") == 3 && support::row_of(watching).open_transactions == 1);

  db->run("DROP TABLE copool_events");
  raise_warnings(*pool, 1);
  UNTIL(log_of(watching).written == 1);
  CHECK(count("copool_events") == 1);
}

POOL_TEST("a later layout, or a table of someone else's, is refused and left alone") {
  db->run("CREATE TABLE copool_events AS SELECT now() - interval '1 year' AS time");
  start();
  const copool::monitor watching{*pool, logging_to(base)};
  raise_warnings(*pool, 1);
  UNTIL(events.count(event_kind::events_dropped) == 1);
  db->run("COMMENT ON TABLE copool_events IS 'copool event log, layout 2'");
  UNTIL(events.count(event_kind::events_dropped) == 2);
  co_await support::sleep(50ms);

  const auto complaints = events.of(event_kind::events_dropped);
  CHECK(complaints.size() == 2);
  CHECK_THAT(complaints[0].message, Contains("isn't an event log"));
  CHECK_THAT(complaints[1].message, Contains("has layout 2") && Contains("knows layout 1"));
  CHECK(count("copool_events") == 1);
  CHECK(log_of(watching).buffered == 1);
  CHECK_THAT(to_card(watching.snapshot()), Contains("this process only") && Contains("layout 2"));
}

POOL_TEST("through an outage the log keeps what fits, and counts the rest") {
  start();
  copool::monitor_options options = logging_to(base);
  options.event_log->base.conninfo = wire.emplace(db.port()).reroute(base.conninfo);
  options.event_log->max_buffered = 10;
  wire->admit(support::proxy::admission::refuse);
  const copool::monitor watching{*pool, options};
  raise_warnings(*pool, 25);
  UNTIL(log_of(watching).dropped == 15);
  CHECK(log_of(watching).buffered == 10);

  wire->admit(support::proxy::admission::forward);
  UNTIL(events.text().find("has lost 15 events") != std::string::npos);
  CHECK(count("copool_events") == 10);
}

POOL_TEST("connections that break at random points lose no event and repeat none") {
  start();
  copool::monitor_options options = logging_to(base);
  options.event_log->base.conninfo = wire.emplace(db.port()).reroute(base.conninfo);
  const copool::monitor watching{*pool, options};
  for (std::uint64_t round = 1; round <= 12; ++round) {
    wire->cut_after(support::proxy::side::server, round * 23);
    raise_warnings(*pool, 3);
    UNTIL(log_of(watching).written == round * 3);
  }
  CHECK(count("copool_events") == 36);
}

POOL_TEST("a silent server holds up the end for the flush time-out only, and the loss is told") {
  start_behind_proxy();
  wire->admit(support::proxy::admission::swallow);
  copool::monitor_options options = logging_to(base);
  options.event_log->flush_timeout = 20ms;
  {
    const copool::monitor watching{*pool, options};
    raise_warnings(*pool, 2);
  }
  UNTIL(events.text().find("has lost 2 events") != std::string::npos);
  CHECK(events.of(event_kind::events_dropped).back().base == "db");
}
