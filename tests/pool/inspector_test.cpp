#include "support/fixture.hpp"

namespace {

copool::label_figures figures_of(const copool::inspector& view, std::string_view label) {
  const copool::pool_snapshot seen = view.snapshot();
  for (const copool::label_figures& each : seen.bases.at(0).labels) {
    if (each.label.find(label) != std::string::npos) return each;
  }
  return {};
}

}  // namespace

TEST_CASE("a histogram interpolates its quantiles") {
  copool::histogram times;
  CHECK(times.quantile(0.95) == 0ns);
  times.counts.at(copool::histogram::bucket_of(1ms)) = 10;
  times.counts.at(copool::histogram::bucket_of(1ms + 1ns)) = 10;
  CHECK(times.quantile(0.25) == 750us);
  CHECK(times.quantile(0.75) == 1750us);
  const copool::histogram earlier = times;
  times.counts.at(copool::histogram::bucket_of(1h)) = 1;
  CHECK((times -= earlier).quantile(0.5) == 60s);
}

POOL_TEST("an inspector has waits, holds, statements and time-outs by label") {
  start();
  co_await use_at_once(1);
  const copool::inspector view{*pool};
  CHECK(view.snapshot().bases.at(0).labels.empty());

  auto conn = co_await pool->acquire("db", {.label = "report"});
  auto waiting = spawn(pool->acquire("db", {.label = "patient"}));
  UNTIL(stats().waiting == 1);
  co_await conn.query("SELECT pg_sleep(0.03)");
  co_await conn.run(copool::pipeline{}.add("SELECT 1").add("SELECT 2"));
  CHECK_FAILS(pool->acquire("db", {.label = "hasty", .timeout = 1ms}), errc::acquire_timeout);
  CHECK_FAILS(pool->shared("db", {.label = "hasty", .timeout = 1ms}).read("SELECT 1"),
              errc::acquire_timeout);
  conn.release();
  UNTIL(waiting.done());
  (*waiting)->release();
  for (int i = 0; i < 3; ++i) co_await pool->shared("db").read("SELECT 1");

  const copool::label_figures report = figures_of(view, "report");
  CHECK(report.wait.count() == 1);
  CHECK(report.hold.count() == 1);
  CHECK(report.statement.count() == 3);
  CHECK(report.statement.sum >= 30ms);
  CHECK(report.hold.sum >= 30ms);
  CHECK(figures_of(view, "patient").wait.sum >= 30ms);
  CHECK(figures_of(view, "patient").hold.count() == 1);
  CHECK(figures_of(view, "hasty").timeouts == 2);
  CHECK(figures_of(view, "inspector_test.cpp:").statement.count() == 3);
  CHECK(view.snapshot().bases.at(0).labels.size() == 4);
}

POOL_TEST("an inspector tells a bounded number of labels apart and loses no count") {
  base.size = 2;
  start();
  co_await use_at_once(2);
  const copool::inspector view{*pool};
  const auto visit = [&](int caller) -> task {
    for (int i = 0; i < 200; ++i) {
      const std::string label = std::to_string((caller * 50) + i);
      const auto conn = co_await pool->acquire("db", {.label = label});
    }
  };
  support::run_on_threads(2, 2, visit);
  const std::vector<copool::label_figures> labels = view.snapshot().bases.at(0).labels;
  CHECK(labels.size() <= copool::label_figures::most_labels + 1);
  std::uint64_t holds = 0;
  for (const copool::label_figures& each : labels) holds += each.hold.count();
  CHECK(holds == 800);
  CHECK(figures_of(view, copool::label_figures::other_labels).hold.count() > 0);
}

POOL_TEST("an inspector shows holders and whether they sit idle in a transaction") {
  config.bases = {{.name = "unused", .conninfo = db.conninfo()}};
  start();
  support::event_log tapped;
  std::optional<copool::inspector> view;
  view.emplace(*pool, [&](const copool::event& happened) { tapped.add(happened); });
  CHECK(view->snapshot().bases.empty());
  const auto only_holder = [&] { return view->snapshot().bases.at(0).holders.at(0); };

  auto conn = co_await pool->acquire("db", {.label = "checkout", .session = "user 7"});
  auto open = co_await conn.begin();
  CHECK(only_holder().label == "checkout");
  CHECK(only_holder().session == "user 7");
  CHECK(!only_holder().idle_in_transaction);
  co_await open.query("SELECT 1");
  UNTIL(only_holder().idle_in_transaction > 20ms);
  CHECK(only_holder().age >= 10ms);

  db->run("SELECT pg_advisory_lock(1)");
  auto blocked = spawn(open.query("SELECT pg_advisory_xact_lock(1)"));
  UNTIL(db.backends("wait_event = 'advisory'") == 1);
  CHECK(!only_holder().idle_in_transaction);
  db->run("SELECT pg_advisory_unlock(1)");
  UNTIL(blocked.done());
  conn.release();
  CHECK(view->snapshot().bases.at(0).holders.empty());

  pool.reset();
  CHECK(view->snapshot().bases.size() == 1);
  view.reset();
  CHECK(tapped.count(event_kind::open_transaction) == 1);
}
