#include "core/timer_wheel.hpp"
#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

#include <array>
#include <random>
#include <set>

namespace copool::detail::fakes {

TEST_CASE("a timer fires on the first tick at or after its time") {
  timer_wheel wheel;
  timer entry;
  const duration delay = GENERATE(as<duration>{}, tick, 64 * tick, 4096 * tick, tick * (1LL << 41));
  wheel.schedule(entry, origin + delay - 1ns);
  CHECK(wheel.next_due() == origin + delay);
  CHECK(wheel.pop_due(origin + delay - 2ns) == nullptr);
  CHECK(wheel.pop_due(origin + delay) == &entry);
  CHECK_FALSE(entry.scheduled());
  CHECK(wheel.next_due() == never);
}

TEST_CASE("a timer set for never doesn't fire") {
  timer_wheel wheel;
  timer entry;
  wheel.schedule(entry, never);
  CHECK(wheel.next_due() == never);
  CHECK(wheel.pop_due(never - 1ns) == nullptr);
  CHECK(entry.scheduled());
}

TEST_CASE("a timer set in the past fires at once") {
  timer_wheel wheel;
  timer entry;
  REQUIRE(wheel.pop_due(origin) == nullptr);
  wheel.schedule(entry, GENERATE(instant::min(), instant{}, origin - 1h));
  CHECK(wheel.next_due() <= origin);
  CHECK(wheel.pop_due(origin) == &entry);
}

TEST_CASE("a crowd of timers costs only a few early wake-ups") {
  timer_wheel wheel;
  std::array<timer, 100> crowd;
  for (timer& each : crowd) wheel.schedule(each, origin + 1h);
  int early = 0;
  while (early < 100 && wheel.pop_due(wheel.next_due()) == nullptr) ++early;
  CHECK(early <= 8);
}

TEST_CASE("the wheel agrees with a sorted list under random use") {
  const auto seed = GENERATE(range(0U, 20U));
  CAPTURE(seed);
  std::mt19937_64 random{seed};
  const auto up_to_bits = [&](unsigned bits) {
    return duration{static_cast<duration::rep>(random() >> (63 - (random() % bits)))};
  };
  timer_wheel wheel;
  std::array<timer, 200> timers;
  std::set<std::pair<instant, timer*>> model;
  instant now = origin;

  for (int step = 0; step < 2000; ++step) {
    timer& entry = timers.at(random() % timers.size());
    REQUIRE(entry.scheduled() == (model.erase({entry.due(), &entry}) == 1));
    if (random() % 4 == 0) {
      wheel.cancel(entry);
    } else {
      wheel.schedule(entry, now + up_to_bits(60));
      model.emplace(entry.due(), &entry);
    }
    if (random() % 4 == 0) now += up_to_bits(44);
    while (timer* fired = wheel.pop_due(now)) {
      REQUIRE(fired->due() <= now);
      REQUIRE(model.erase({fired->due(), fired}) == 1);
    }
    REQUIRE(wheel.next_due() > now);
    if (model.empty()) {
      REQUIRE(wheel.next_due() == never);
    } else {
      REQUIRE(wheel.next_due() < model.begin()->first + tick);
    }
  }
}

TEST_CASE("a user's time is bounded so that deadlines can't overflow") {
  CHECK(bounded(-1ms) == 0ms);
  CHECK(bounded(5s) == 5s);
  CHECK(bounded(std::chrono::milliseconds::max()) == std::chrono::years{100});
}

}  // namespace copool::detail::fakes
