#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

#include <set>

namespace copool::detail::fakes {
namespace {

rules sized_with(std::size_t size, duration rules::* setting, duration time) {
  rules limits = sized(size);
  limits.*setting = time;
  return limits;
}

}  // namespace

TEST_CASE("a connection is pinged before it is lent once it has idled for ping_after") {
  fake_base base{sized_with(2, &rules::ping_after, 30s)};
  base.warm(1);
  SECTION("not sooner") {
    base.advance(30s - 1ns);
    CHECK(base.ask().granted != nullptr);
  }
  SECTION("from then on") {
    base.advance(30s);
    CHECK(base.pinging.empty());
    const request& asked = base.ask();
    CHECK(asked.waits());
    CHECK(base.opening.empty());
    REQUIRE(base.pinging.size() == 1);
    base.finish_ping();
    CHECK(asked.granted != nullptr);
    CHECK(base.stats().validated == 1);
  }
}

TEST_CASE("a connection that has just answered needs no ping after a long hold") {
  fake_base base{sized_with(1, &rules::ping_after, 30s)};
  slot& held = base.hold_one();
  base.advance(1min);
  base.lends.vouch_for(held, base.now);
  base.give_back(held);
  CHECK(base.lends.try_claim(base.now + 30s) == nullptr);
  CHECK(base.lends.try_claim(base.now + 30s - 1ns) == &held);
}

TEST_CASE("with ping_after 0 every reuse costs one ping") {
  fake_base base{sized_with(1, &rules::ping_after, 0ms)};
  for (int i = 0; i < 4; ++i) base.warm(1);
  CHECK(base.stats().validated == 3);
}

TEST_CASE("a connection that fails its ping is replaced without the waiter noticing") {
  fake_base base{sized_with(1, &rules::ping_after, 30s)};
  base.warm(1);
  base.advance(30s);
  const request& asked = base.ask();
  base.fail_ping();
  CHECK(asked.waits());
  base.settle();
  CHECK(asked.granted != nullptr);
  CHECK(base.stats().validated == 0);
  CHECK(base.stats().evicted == 1);
  CHECK(base.stats().errors == 1);
}

TEST_CASE("a waiter goes on to another connection while a ping hangs") {
  fake_base base{sized_with(2, &rules::ping_after, 30s)};
  base.warm(2);
  base.advance(30s);
  base.ask();
  base.advance(100ms - 1ns);
  CHECK(base.pinging.size() == 1);
  base.advance(1ns);
  CHECK(base.pinging.size() == 2);
}

TEST_CASE("a broken connection is closed, and makes the free ones due for a ping") {
  fake_base base{sized(3)};
  const std::vector<slot*> held = base.hold(3);
  base.give_back(*held[0]);
  base.give_back(*held[1]);
  base.lends.report_broken(*held[0]);
  base.lends.report_broken(*held[2]);
  base.advance();
  CHECK(base.closing == std::deque{held[0]});
  const request& asked = base.ask();
  CHECK(base.pinging == std::deque{held[1]});
  base.give_back(*held[2]);
  base.settle();
  CHECK(asked.granted == held[1]);
  CHECK(base.stats().errors == 2);
}

TEST_CASE("a connection that was replaced under its holder is lent again") {
  fake_base base{sized(1)};
  slot& held = base.hold_one();
  base.lends.report_broken(held);
  base.keeps.replaced(held);
  base.give_back(held);
  CHECK(base.lends.try_claim(base.now) == &held);
  CHECK(base.stats().created == 2);
  CHECK(base.stats().closed == 1);
}

TEST_CASE("lifetimes end at different times within their last tenth") {
  fake_base base{sized_with(20, &rules::max_lifetime, 10s)};
  base.warm(20);
  base.advance(9s);
  CHECK(base.closing.empty());
  std::set<std::size_t> stages;
  for (int i = 0; i < 10; ++i) {
    base.advance(100ms);
    stages.insert(base.closing.size());
  }
  CHECK(stages.size() >= 5);
  CHECK(base.closing.size() == 20);
  CHECK(base.stats().evicted == 20);
}

TEST_CASE("a connection past its lifetime is closed on its return, never while held") {
  fake_base base{sized_with(1, &rules::max_lifetime, 10s)};
  slot& held = base.hold_one();
  base.advance(1h);
  const request& asked = base.ask();
  CHECK(base.closing.empty());
  if (GENERATE(false, true)) base.lends.report_broken(held);
  base.give_back(held);
  base.advance();
  CHECK(asked.waits());
  CHECK(base.closing.size() == 1);
  CHECK(base.stats().evicted == 1);
}

TEST_CASE("a new max_lifetime counts from when each connection was opened") {
  fake_base base{sized_with(1, &rules::max_lifetime, GENERATE(as<duration>{}, 0s, 10s, 1h))};
  slot& open = base.hold_one();
  base.give_back(open);
  base.advance(5s);
  SECTION("a limit") {
    base.change(sized_with(1, &rules::max_lifetime, 20s));
    base.advance(13s - 1ns);
    CHECK(base.closing.empty());
    base.advance(2s + 1ns);
    CHECK(base.closing.size() == 1);
  }
  SECTION("none") {
    base.change(sized(1));
    base.advance(2h);
    CHECK(base.closing.empty());
  }
  SECTION("an earlier end that was asked for stands") {
    base.keeps.retire_by(open, base.now + 1s);
    base.change(sized(1));
    base.advance(1s);
    CHECK(base.closing.size() == 1);
  }
}

TEST_CASE("min_size is opened ahead of demand and kept open") {
  rules limits = sized_with(5, &rules::max_lifetime, 10s);
  limits.min_size = 2;
  fake_base base{limits};
  base.settle();
  CHECK(base.stats().idle == 2);
  base.advance(10s);
  base.settle();
  CHECK(base.stats().idle == 2);
  CHECK(base.stats().created == 4);
}

TEST_CASE("a sweep closes what has been idle for idle_timeout since its last hand-out") {
  const bool long_enough = GENERATE(false, true);
  rules limits = sized_with(1, &rules::idle_timeout, 100 * tick + (long_enough ? 0ns : 1ns));
  limits.sweep_interval = 1000 * tick;
  fake_base base{limits};
  base.warm(1);
  base.advance(900 * tick);
  slot& held = base.hold_one();
  base.advance(100 * tick - 1ns);
  base.give_back(held);
  CHECK(base.closing.empty());
  base.advance(1ns);
  CHECK(base.closing.size() == (long_enough ? 1 : 0));
  CHECK(base.stats().evicted == base.closing.size());
}

TEST_CASE("a sweep with idle_timeout 0 spares only min_size and what is in use") {
  rules limits = sized_with(5, &rules::idle_timeout, 0ms);
  limits.min_size = GENERATE(0U, 3U);
  limits.sweep_interval = 5min;
  fake_base base{limits};
  base.hold_one();
  base.warm(4);
  base.advance(5min);
  CHECK(base.stats().in_use == 1);
  CHECK(base.stats().open == std::max<std::size_t>(limits.min_size, 1));
}

TEST_CASE("each long hold is told once, while it lasts") {
  fake_base base{sized_with(1, &rules::hold_warning, 30s)};
  // Whether the hold starts on the fast path, or after the slot has gone cold.
  const duration pause = GENERATE(as<duration>{}, 7s, 1h);
  base.warm(1);
  for (std::size_t told = 0; told < 3; ++told) {
    base.advance(pause);
    slot& held = base.hold_one();
    base.advance(30s);
    CHECK(base.long_holds.size() == told);
    base.advance(10ms);
    CHECK(base.long_holds.size() == told + 1);
    base.advance(100s);
    CHECK(base.long_holds.size() == told + 1);
    base.give_back(held);
  }
}

TEST_CASE("short holds back to back make no long hold") {
  fake_base base{sized_with(1, &rules::hold_warning, 30s)};
  slot& held = base.hold_one();
  for (int i = 0; i < 10; ++i) {
    base.advance(29s);
    base.ask();
    base.give_back(held);
  }
  CHECK(base.long_holds.empty());
}

TEST_CASE("hold_warning 0 tells of no hold") {
  fake_base base{sized(1)};
  base.hold_one();
  base.advance(1000h);
  CHECK(base.long_holds.empty());
}

TEST_CASE("an idle base plans no visit until something is due") {
  rules limits = sized_with(2, &rules::hold_warning, 30s);
  limits.ping_after = 30s;
  limits.idle_timeout = limits.sweep_interval = 5min;
  fake_base base{limits};
  base.advance();
  CHECK(base.alarm == never);
  base.warm(2);
  base.advance(31s);
  CHECK(base.alarm == origin + 5min);
  base.advance(5min);
  base.settle();
  CHECK(base.stats().open == 0);
  CHECK(base.alarm == never);
}

TEST_CASE("after a miss one spare is kept pinged, until it has gone unused for a while") {
  fake_base base{sized_with(3, &rules::ping_after, 30s)};
  const auto pass = [&](duration time) {
    for (const instant end = base.now + time; base.now < end; base.settle()) base.advance(250ms);
  };
  base.warm(3);
  pass(1min);
  CHECK(base.stats().validated == 0);
  REQUIRE(base.lends.try_claim(base.now) == nullptr);
  base.lends.note_miss(base.now);
  for (int minute = 0; minute < 30; ++minute) {
    pass(1min);
    slot* claimed = base.lends.try_claim(base.now);
    REQUIRE(claimed != nullptr);
    base.give_back(*claimed);
  }
  CHECK(base.stats().validated == 1 + (30 * 2));
  pass(11min);
  CHECK(base.alarm == origin + base.limits.sweep_interval);
  CHECK(base.lends.try_claim(base.now) == nullptr);

  const std::uint64_t pings = base.stats().validated;
  base.warm(1);
  pass(5min);
  CHECK(base.stats().validated == pings + 1);
}

TEST_CASE("no spare is kept pinged where every reuse needs a ping") {
  fake_base base{sized_with(1, &rules::ping_after, 0ms)};
  base.lends.note_miss(base.now);
  base.settle();
  base.advance(1min);
  CHECK(base.pinging.empty());
}

TEST_CASE("the caretaker comes back when a clean-up asks it to") {
  fake_base base{sized(1)};
  base.follow_up_at = origin + 100ms;
  base.warm(1);
  CHECK(base.alarm == origin + 100ms);
}

}  // namespace copool::detail::fakes
