#include "core/growth.hpp"
#include "core/backoff.hpp"
#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

#include <limits>

namespace copool::detail::fakes {

TEST_CASE("growth pings first, then opens, then overflows, up to the limits") {
  const census one_stale{.taken = 1, .stale = 1};
  CHECK(plan_growth(sized(3, 2), one_stale, 0, false) == growth{});
  CHECK(plan_growth(sized(3, 2), one_stale, 1, false) == growth{1, 0, 0});
  CHECK(plan_growth(sized(3, 2), one_stale, 3, false) == growth{1, 2, 0});
  CHECK(plan_growth(sized(3, 2), one_stale, 4, false) == growth{1, 2, 1});
  CHECK(plan_growth(sized(3, 2), one_stale, 99, false) == growth{1, 2, 2});
  CHECK(plan_growth(sized(3, 2), {.taken = 3, .overflow_taken = 2}, 99, false) == growth{});
}

TEST_CASE("growth counts the connections that are on their way") {
  CHECK(plan_growth(sized(5, 5), {.taken = 2, .coming = 2}, 2, false) == growth{});
  CHECK(plan_growth(sized(5, 5), {.taken = 2, .coming = 2}, 3, false) == growth{.opens = 1});
}

TEST_CASE("growth doesn't overflow for a connection that is being replaced") {
  CHECK(plan_growth(sized(1, 5), {.taken = 1, .vacating = 1}, 1, false) == growth{});
  CHECK(plan_growth(sized(1, 5), {.taken = 1, .vacating = 1}, 2, false) == growth{0, 0, 1});
}

TEST_CASE("growth fills min_size with the connections that it opens anyway") {
  rules limits = sized(5);
  limits.min_size = 3;
  CHECK(plan_growth(limits, {.taken = 1}, 0, false) == growth{.opens = 2});
  CHECK(plan_growth(limits, {.taken = 1}, 1, false) == growth{.opens = 2});
  CHECK(plan_growth(limits, {.taken = 1}, 3, false) == growth{.opens = 3});
}

TEST_CASE("growth never overflows for a spare") {
  CHECK(plan_growth(sized(1, 5), {}, 0, true) == growth{.opens = 1});
  CHECK(plan_growth(sized(1, 5), {.taken = 1}, 0, true) == growth{});
}

TEST_CASE("back-off doubles from 10 ms up to its ceiling") {
  CHECK(backoff(1, 5s, 0) == 10ms);
  CHECK(backoff(2, 5s, 0) == 20ms);
  CHECK(backoff(9, 5s, 0) == 2560ms);
  CHECK(backoff(10, 5s, 0) == 5s);
  CHECK(backoff(std::numeric_limits<unsigned>::max(), 5s, 0) == 5s);
}

TEST_CASE("jitter takes up to half off the back-off") {
  CHECK(backoff(2, 5s, 0.5) == 15ms);
  CHECK(backoff(2, 5s, 0.999999) >= 10ms);
}

}  // namespace copool::detail::fakes
