#include "helpers.hpp"

#include "monitor/watch.hpp"

#include <random>

namespace {

using names = std::vector<std::string>;

// Samples one base each second of a manual clock.
struct watched_base {
  copool::alert_thresholds limits;
  copool::base_snapshot base{
      .name = "db", .hold_warning = 30s, .stats = {.limit = 10}, .labels = {{.label = "checkout"}}};
  copool::monitoring::instant now{1000h};
  std::optional<copool::monitoring::watch> watch;
  support::event_log events;

  void pass(std::chrono::seconds time, const std::function<void(int)>& each_second = {}) {
    if (!watch) watch.emplace(limits, 1s);
    for (int second = 0; second < time.count(); ++second) {
      if (each_second) each_second(second);
      now += 1s;
      for (const auto& each : watch->sample({.bases = {base}}, now)) events.add(each);
    }
  }

  void use(std::size_t in_use, std::size_t idle = 0) {
    base.stats.in_use = in_use;
    base.stats.idle = idle;
    base.stats.open = in_use + idle;
  }
  void wait(std::uint64_t requests, std::chrono::nanoseconds each) {
    support::add_times(base.labels[0].wait, requests, each);
  }

  [[nodiscard]] copool::monitor_snapshot report() const {
    return watch->report({.bases = {base}}, now);
  }
  [[nodiscard]] names active() const {
    names found;
    for (const copool::alert& each : report().alerts) found.emplace_back(to_string(each.kind));
    return found;
  }

  // The alert comes exactly this long after the first sample.
  void expect_after(std::chrono::seconds time, const std::string& name,
                    const std::function<void(int)>& each_second = {}) {
    pass(time, each_second);
    CHECK(active().empty());
    pass(1s, each_second);
    CHECK(active() == names{name});
  }

  void expect_cleared_within(std::chrono::seconds time) {
    pass(time);
    CHECK(active().empty());
    CHECK(events.count(event_kind::alert_raised) == 1);
    CHECK(events.count(event_kind::alert_cleared) == 1);
  }
};

}  // namespace

TEST_CASE_METHOD(watched_base, "use over 90% is critical once it lasts, and names the holder") {
  use(9, 1);
  pass(1min);
  use(10);
  base.holders = {{.label = "login"}, {.label = "report"}, {.label = "report"}};
  expect_after(30s, "nearly_full");
  const copool::event raised = events.of(event_kind::alert_raised).at(0);
  CHECK(raised.severity == copool::severity::error);
  CHECK(raised.base == "db");
  CHECK_THAT(raised.message,
             Contains("10 of 10") && Contains("\"report\" holds 2") && Contains("Raise size"));

  // It doesn't flap.
  pass(1min, [&](int second) { use(second % 10 == 9 ? 10 : 2); });
  use(2);
  pass(9s);
  CHECK(active() == names{"nearly_full"});
  expect_cleared_within(1s);
}

TEST_CASE_METHOD(watched_base, "connect errors over 5% are critical") {
  base.connects = 100;
  base.failed_connects = 5;
  pass(1s);
  CHECK(active().empty());
  ++base.connects, ++base.failed_connects;
  expect_after(0s, "connect_errors");
  expect_cleared_within(70s);
}

TEST_CASE_METHOD(watched_base, "a mean wait over 100 ms is a warning, also of a few requests") {
  SECTION("many") {
    wait(50, 100ms);
    pass(1s);
    CHECK(active().empty());
    wait(1, 101ms);
  }
  SECTION("a few") { wait(2, 3s); }
  expect_after(0s, "slow_waits");
  expect_cleared_within(70s);
}

TEST_CASE_METHOD(watched_base, "over 5% of requests timing out is a warning, but one is not") {
  const std::uint64_t served = GENERATE(0U, 19U);
  wait(served, 1ms);
  base.labels[0].timeouts = 1;
  pass(1s);
  CHECK(active().empty());
  ++base.labels[0].timeouts;
  expect_after(0s, "slow_waits");
  expect_cleared_within(70s);
}

TEST_CASE_METHOD(watched_base, "a lease held past hold_warning is a leak, unless it is dedicated") {
  base.holders = {{.label = "export", .age = 30s}, {.label = "job", .age = 1h, .dedicated = true}};
  pass(1s);
  CHECK(active().empty());
  base.holders[0].age = 31s;
  expect_after(0s, "leak");
  CHECK_THAT(report().alerts.at(0).finding, Contains("\"export\" for 31 s"));
  base.hold_warning = 0s;
  expect_cleared_within(10s);
}

TEST_CASE_METHOD(watched_base, "idle connections are a warning only if min_size keeps them") {
  use(2, 8);
  base.min_size = 7;
  pass(31min);
  base.min_size = 10;
  expect_after(30min, "min_size_too_high");
  use(5, 5);
  expect_cleared_within(10s);
}

TEST_CASE_METHOD(watched_base, "a p95 wait over 50 ms for 5 minutes is an early alert") {
  pass(6min, [&](int) { wait(96, 1ms), wait(4, 200ms); });
  pass(1min);
  expect_after(5min, "waits_rising", [&](int) { wait(90, 1ms), wait(10, 200ms); });
  CHECK(report().bases[0].wait_p95 == 175ms);
  expect_cleared_within(70s);
  CHECK(!report().bases[0].wait_p95);
}

TEST_CASE_METHOD(watched_base, "over 2% idle in a transaction for 3 minutes is an early alert") {
  base.stats.limit = 100;
  base.holders = {{.label = "brief", .idle_in_transaction = 999ms},
                  {.label = "pay", .session = "s1", .idle_in_transaction = 5s}};
  use(2, 48);
  pass(4min);
  use(2, 47);
  expect_after(3min, "idle_in_transaction");
  base.holders.pop_back();
  expect_cleared_within(10s);

  const auto reported = events.of(event_kind::idle_in_transaction);
  REQUIRE(reported.size() == 1);
  CHECK(reported[0].label == "pay");
  CHECK(reported[0].session == "s1");
}

TEST_CASE_METHOD(watched_base, "p95 use over 70% across an hour is an early alert") {
  SECTION("4% of the time") {
    pass(61min, [&](int second) { use(second % 25 == 0 ? 8 : 7); });
    CHECK(events.text().empty());
  }
  SECTION("10% of the time") {
    expect_after(1h, "little_headroom", [&](int second) { use(second % 10 == 0 ? 8 : 1); });
    use(1);
    expect_cleared_within(35min);
  }
}

TEST_CASE_METHOD(watched_base, "thresholds can be changed") {
  limits.in_use = 0.5;
  limits.in_use_for = 2s;
  use(6);
  expect_after(2s, "nearly_full");
}

TEST_CASE_METHOD(watched_base, "a healthy quiet base raises nothing in two hours") {
  base.stats.limit = GENERATE(0U, 1U, 5U);
  base.min_size = std::min<std::size_t>(base.stats.limit, 2);
  std::mt19937 random{7};
  pass(2h, [&](int second) {
    // Now and then a request, which may have to connect to a distant server.
    const bool busy = random() % 50 == 0;
    const std::size_t in_use = busy && base.stats.limit > 0 ? 1 : 0;
    use(in_use, base.min_size - in_use);
    base.holders.assign(busy ? 1 : 0,
                        {.label = "checkout", .age = 5ms, .idle_in_transaction = 1ms});
    if (busy) wait(1, second % 3 == 0 ? 300ms : 1ms), ++base.connects;
  });
  CHECK(events.text().empty());
}

TEST_CASE_METHOD(watched_base, "a removed base's alerts are cleared") {
  base.connects = base.failed_connects = 1;
  pass(1s);
  const auto cleared = watch->sample({}, now);
  REQUIRE(cleared.size() == 1);
  CHECK(cleared[0].kind == event_kind::alert_cleared);
  CHECK(active().empty());
}

TEST_CASE_METHOD(watched_base, "a base that is added again isn't blamed for its old failures") {
  base.connects = base.failed_connects = 50;
  pass(2min);
  CHECK(watch->sample({}, now).empty());
  ++base.connects;
  pass(1s);
  CHECK(active().empty());
  ++base.connects, ++base.failed_connects;
  expect_after(0s, "connect_errors");
}

TEST_CASE_METHOD(watched_base, "open transactions are counted for 24 hours") {
  pass(1s);
  watch->count({.kind = event_kind::open_transaction, .base = "db"}, now);
  watch->count({.kind = event_kind::open_transaction, .base = "other"}, now);
  watch->count({.kind = event_kind::overflow, .base = "db"}, now);
  now += 23h + 30min;
  watch->count({.kind = event_kind::open_transaction, .base = "db"}, now);
  CHECK(report().bases[0].open_transactions == 2);
  now += 30min;
  CHECK(report().bases[0].open_transactions == 1);
}

TEST_CASE("a rolling sum agrees with a list of all that was added") {
  std::mt19937 random{11};
  copool::monitoring::rolling<std::int64_t, 6> window{60s};
  std::vector<std::int64_t> added_at;
  std::int64_t second = 0;
  for (int step = 0; step < 2000; ++step) {
    second += static_cast<std::int64_t>(random() % (step % 20 == 0 ? 200 : 8));
    const copool::monitoring::instant now{std::chrono::seconds{second}};
    if (random() % 3 != 0) window.add(now, 1), added_at.push_back(second);
    REQUIRE(window.total(now) == std::ranges::count_if(added_at, [&](auto then) {
              return second / 10 - then / 10 < 6;
            }));
  }
}
