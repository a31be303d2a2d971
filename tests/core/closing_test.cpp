#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

namespace copool::detail::fakes {

TEST_CASE("a closed base lends nothing, and finishes once its free connections have closed") {
  rules limits = sized(2);
  limits.min_size = 2;
  fake_base base{limits};
  base.warm(2);
  base.close(10s);
  CHECK(base.ask().failed_with(errc::pool_closed));
  CHECK(base.closing.size() == 2);
  CHECK_FALSE(base.keeps.finished());
  base.settle();
  CHECK(base.keeps.finished());
  CHECK(base.stats().created == 2);
  CHECK(base.stats().evicted == 0);
  CHECK(base.alarm == never);
}

TEST_CASE("closing fails the waiters, and waits for the connect that they started") {
  fake_base base{sized(1)};
  const request& asked = base.ask();
  base.close(10s);
  base.advance();
  CHECK(asked.failed_with(errc::pool_closed));
  CHECK_FALSE(base.keeps.finished());
  if (GENERATE(false, true)) base.fail_open(because(errc::connect_failed));
  base.settle();
  CHECK(base.keeps.finished());
  CHECK(base.count(phase::vacant) == 1);
}

TEST_CASE("a lease that is returned within the grace is closed in order") {
  fake_base base{sized(1)};
  slot& held = base.hold_one();
  base.close(10s);
  base.advance(10s - 1ns);
  CHECK_FALSE(base.keeps.finished());
  base.give_back(held);
  base.settle();
  CHECK(base.keeps.finished());
  CHECK(base.stats().closed == 1);
  CHECK(base.cut.empty());
}

TEST_CASE("a lease that outlasts the grace is cut off once, and its holder disposes of it") {
  fake_base base{sized(1)};
  slot& held = base.hold_one();
  base.close(10s);
  base.close(1h);
  base.advance(10s);
  CHECK(base.keeps.finished());
  CHECK(base.stats().in_use == 0);
  base.close(0s);
  base.advance();
  CHECK(base.cut == std::vector{&held});
  base.give_back(held);
  CHECK(base.disposed == std::vector{&held});
  CHECK(base.closing.empty());
}

TEST_CASE("a holder that is merely waiting gets no grace") {
  fake_base base{sized(2)};
  slot* const listening = base.hold(2).back();
  base.expendable = listening;
  base.close(10s);
  base.advance();
  CHECK(base.cut == std::vector{listening});
}

}  // namespace copool::detail::fakes
