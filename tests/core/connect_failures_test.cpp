#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

namespace copool::detail::fakes {
namespace {

// Fails the one connect under way, and returns how long it is until the next.
duration pause_after_failure(fake_base& base) {
  REQUIRE(base.opening.size() == 1);
  const instant failed = base.now;
  base.fail_open();
  base.advance();
  while (base.opening.empty() && base.now < failed + 1min) base.advance(base.alarm - base.now);
  return base.now - failed;
}

}  // namespace

TEST_CASE("failed connects are retried with growing pauses, shorter while somebody waits") {
  const bool awaited = GENERATE(false, true);
  rules limits = sized(1);
  limits.min_size = awaited ? 0 : 1;
  fake_base base{limits};
  if (awaited) base.ask(1h);
  base.advance();
  const duration longest = awaited ? 250ms : 5000ms;
  for (duration full = 10ms; full < 1min; full *= 2) {
    const duration pause = pause_after_failure(base);
    CHECK(pause >= std::min(full, longest) / 2);
    CHECK(pause < std::min(full, longest));
  }
  CHECK(base.stats().errors == 13);
}

TEST_CASE("one connect probes a failing server, and its success serves every waiter") {
  fake_base base{sized(5)};
  base.ask();
  base.fail_open();
  for (int i = 0; i < 4; ++i) base.ask();
  CHECK(base.opening.empty());
  base.advance(10ms);
  CHECK(base.opening.size() == 1);
  base.settle();
  CHECK(base.stats().in_use == 5);
}

TEST_CASE("retries end with the last waiter's deadline") {
  fake_base base{sized(1)};
  const request& asked = base.ask(1000 * tick);
  while (base.now < origin + 2000 * tick) {
    CHECK(asked.waits() == (base.now < asked.deadline));
    if (!base.opening.empty()) base.fail_open();
    base.advance(10 * tick);
  }
  CHECK(asked.failed_with(errc::acquire_timeout));
  CHECK(base.opening.empty());
  CHECK(base.alarm == never);
}

TEST_CASE("a permanent failure refuses every waiter at once, and later requests try again") {
  fake_base base{sized(1)};
  const request& first = base.ask();
  const request& second = base.ask();
  base.fail_open(because(errc::connect_failed));
  base.advance();
  CHECK(first.failed_with(errc::connect_failed));
  CHECK(second.failed_with(errc::connect_failed));
  const request& later = base.ask();
  base.advance(10ms);
  base.settle();
  CHECK(later.granted != nullptr);
}

TEST_CASE("a permanent failure costs one waiter only while other connections work") {
  fake_base base{sized(2)};
  slot& held = base.hold_one();
  const request& first = base.ask();
  const request& second = base.ask();
  base.fail_open(because(errc::connect_failed));
  base.advance();
  base.give_back(held);
  CHECK(first.failed_with(errc::connect_failed));
  CHECK(second.granted == &held);
}

TEST_CASE("a probe wants one connection until it opens, proves hopeless or lapses") {
  fake_base base{sized(0, 5)};
  base.keeps.probe_until(origin + 1s);
  base.advance();
  CHECK(pause_after_failure(base) <= 10ms);
  SECTION("opens") { base.finish_open(); }
  SECTION("hopeless") { base.fail_open(because(errc::connect_failed)); }
  SECTION("lapses") {
    base.advance(1s);
    base.fail_open();
  }
  base.advance(500ms);
  CHECK(base.opening.empty());
}

}  // namespace copool::detail::fakes
