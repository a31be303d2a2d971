#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

#include <limits>

namespace copool::detail::fakes {

TEST_CASE("a full base overflows up to max_overflow, and then queues") {
  fake_base base{sized(2, 3)};
  base.hold(5);
  const request& asked = base.ask();
  base.settle();
  CHECK(asked.waits());
  const base_stats figures = base.stats();
  CHECK(figures.in_use == 2);
  CHECK(figures.open == 2);
  CHECK(figures.limit == 2);
  CHECK(figures.overflow_now == 3);
  CHECK(figures.overflow_total == 3);
  CHECK(figures.peak == 5);
}

TEST_CASE("unlimited overflow serves a whole burst, a few handshakes at a time") {
  fake_base base{sized(GENERATE(0U, 2U), std::numeric_limits<std::size_t>::max())};
  for (int i = 0; i < 100; ++i) base.ask();
  CHECK(base.opening.size() == 16);
  base.settle();
  CHECK(base.stats().waiting == 0);
  CHECK(base.stats().created == 100);
}

TEST_CASE("a returned overflow connection lingers, and each use starts that afresh") {
  fake_base base{sized(1, 1)};
  slot& extra = *base.hold(2).back();
  base.give_back(extra);
  base.advance(250ms - 1ns);
  REQUIRE(base.lends.try_claim(base.now) == &extra);
  base.advance(1s);
  base.give_back(extra);
  base.advance(250ms - 1ns);
  CHECK(base.closing.empty());
  base.advance(1ns);
  CHECK(base.closing == std::deque{&extra});
  CHECK(base.stats().overflow_now == 0);
  CHECK(base.stats().evicted == 0);
}

TEST_CASE("lingering overflow is lent last") {
  fake_base base{sized(1, 1)};
  const std::vector<slot*> held = base.hold(2);
  for (slot* each : held) base.give_back(*each);
  CHECK(base.hold(2) == held);
}

TEST_CASE("overflow serves one request only with no linger or with size 0") {
  rules limits = sized(GENERATE(0U, 1U), 1);
  if (limits.size > 0) limits.overflow_linger = 0ms;
  fake_base base{limits};
  slot& extra = *base.hold(limits.size + 1).back();
  const request& asked = base.ask();
  base.give_back(extra);
  base.advance();
  CHECK(asked.waits());
  CHECK(base.closing == std::deque{&extra});
  base.settle();
  CHECK(asked.granted != nullptr);
  CHECK(base.stats().overflow_total == 2);
}

TEST_CASE("a sweep warns once of the overflow since the last one") {
  rules limits = sized(0, 5);
  limits.sweep_interval = 5min;
  fake_base base{limits};
  base.warm(3);
  base.settle();
  base.advance(5min - 1ns);
  CHECK(base.overflow_warnings.empty());
  CHECK(base.stats().overflow_since_sweep == 3);
  base.advance(1ns);
  CHECK(base.stats().overflow_since_sweep == 0);
  CHECK(base.stats().overflow_total == 3);
  CHECK(base.alarm == never);
  CHECK(base.overflow_warnings == std::vector<std::uint64_t>{3});
}

TEST_CASE("the peak counts connections lent at once, not those that are open") {
  rules limits = sized(4);
  limits.min_size = 4;
  fake_base base{limits};
  base.settle();
  CHECK(base.stats().peak == 0);
  for (int i = 0; i < 5; ++i) base.warm(1);
  CHECK(base.stats().peak == 1);
  base.warm(3);
  base.warm(2);
  CHECK(base.stats().peak == 3);
}

TEST_CASE("the peak leaves out a free connection that was passed over for needing a ping") {
  rules limits = sized(2);
  limits.ping_after = 30s;
  fake_base base{limits};
  slot& first = base.hold_one();
  base.advance(20s);
  base.lends.request_spare();
  base.settle();
  base.give_back(first);
  base.advance(20s);
  CHECK(&base.hold_one() != &first);
  CHECK(base.stats().peak == 1);
}

}  // namespace copool::detail::fakes
