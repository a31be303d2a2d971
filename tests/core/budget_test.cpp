#include "core/fake_fleet.hpp"

#include <catch2/catch.hpp>

namespace copool::detail::fakes {
namespace {

// Requests that each come back for more as soon as they are served, and hold for a millisecond.
class busy_tenant {
 public:
  busy_tenant(fake_base& base, std::size_t callers) : base_{base} {
    while (asked_.size() < callers) asked_.push_back(&base.ask(1h));
  }

  void turn_over() {
    std::vector<std::pair<request**, slot*>> holding;
    for (request*& each : asked_) {
      if (each->granted != nullptr) holding.emplace_back(&each, each->granted);
    }
    for (const auto& [place, held] : holding) {
      ++served;
      base_.give_back(*held);
      *place = &base_.ask(1h);
    }
  }

  std::size_t served = 0;

 private:
  fake_base& base_;
  std::vector<request*> asked_;
};

void keep_busy(fake_fleet& fleet, std::span<busy_tenant> tenants, duration time) {
  for (const instant end = fleet.now + time; fleet.now < end; fleet.advance(1ms)) {
    for (busy_tenant& each : tenants) each.turn_over();
  }
}

TEST_CASE("no base takes the whole budget") {
  fake_fleet fleet{4};
  CHECK(fleet.hold(fleet.add(10), 10).size() == 3);
  CHECK(fleet.hold(fleet.add(10), 10).size() == 1);
  CHECK(fleet.connections() == 4);
}

TEST_CASE("the last place of a budget is left for a base that has no connection") {
  fake_fleet fleet{6};
  fake_base& first = fleet.add(10);
  fake_base& second = fleet.add(10);
  fake_base& late = fleet.add(10);
  CHECK(fleet.hold(first, 3).size() == 3);
  CHECK(fleet.hold(second, 3).size() == 2);
  CHECK(fleet.hold(late, 1, 1ms).size() == 1);
}

TEST_CASE("a budget leaves places for requests that nest three deep") {
  fake_fleet fleet{10};
  for (int i = 0; i < 3; ++i) fleet.add(20);
  CHECK(fleet.hold(fleet.bases[0], 20).size() == 8);
  CHECK(fleet.hold(fleet.bases[1], 8).size() == 1);
  CHECK(fleet.hold(fleet.bases[2], 1).size() == 1);
}

TEST_CASE("a base's min_size is reserved for it even while its connects fail") {
  fake_fleet fleet{6};
  fake_base& greedy = fleet.add(10);
  fake_base& reserved = fleet.add(5, 3);
  reserved.advance();
  while (!reserved.opening.empty()) reserved.fail_open();
  for (int i = 0; i < 10; ++i) greedy.ask();
  CHECK(greedy.opening.size() == 3);
  fleet.advance(2s);
  CHECK(reserved.stats().open == 3);
  CHECK(greedy.stats().open == 3);
}

TEST_CASE("a base with waiters takes over idle capacity, the longest idle first") {
  fake_fleet fleet{5};
  fake_base& older = fleet.add(2);
  fake_base& newer = fleet.add(2);
  fake_base& taker = fleet.add(4);
  older.warm(2);
  fleet.advance(1s);
  newer.warm(2);
  CHECK(fleet.hold(taker, 2).size() == 2);
  CHECK(older.stats().open == 1);
  CHECK(newer.stats().open == 2);
  CHECK(fleet.hold(taker, 2).size() == 2);
  CHECK(fleet.connections() <= 5);
}

TEST_CASE("busy bases end up with level shares and then stop moving connections") {
  fake_fleet fleet{12};
  std::vector<busy_tenant> tenants;
  tenants.emplace_back(fleet.add(20), 40);
  keep_busy(fleet, tenants, 50ms);
  REQUIRE(fleet.bases[0].places() == 11);
  tenants.emplace_back(fleet.add(20), 40);
  tenants.emplace_back(fleet.add(20), 40);
  keep_busy(fleet, tenants, 300ms);
  const auto created = [&] {
    return fleet.bases[0].stats().created + fleet.bases[1].stats().created +
           fleet.bases[2].stats().created;
  };
  const std::uint64_t settled = created();
  keep_busy(fleet, tenants, 500ms);
  CHECK(created() == settled);
  for (const fake_base& each : fleet.bases) CHECK(each.places() == 4);
}

TEST_CASE("more busy bases than places take turns") {
  fake_fleet fleet{2};
  std::vector<busy_tenant> tenants;
  while (tenants.size() < 5) tenants.emplace_back(fleet.add(3), 4);
  keep_busy(fleet, tenants, 2s);
  for (const busy_tenant& each : tenants) CHECK(each.served > 400);
  for (const fake_base& each : fleet.bases) CHECK(each.stats().created < 12);
}

TEST_CASE("a base whose holders keep their leases doesn't block a takeover from another") {
  fake_fleet fleet{7};
  REQUIRE(fleet.hold(fleet.add(4), 4).size() == 4);
  std::vector<busy_tenant> tenants;
  tenants.emplace_back(fleet.add(3), 9);
  keep_busy(fleet, tenants, 50ms);
  REQUIRE(fleet.connections() == 7);
  const request& quiet = fleet.add(1).ask();
  keep_busy(fleet, tenants, 100ms);
  CHECK(quiet.granted != nullptr);
}

TEST_CASE("a lowered cap closes idle connections at once and held ones on return") {
  fake_fleet fleet{8};
  fake_base& idle = fleet.add(3);
  fake_base& holding = fleet.add(4);
  idle.warm(3);
  const std::vector<slot*> held = holding.hold(4);
  fleet.places.resize(3);
  fleet.advance(10ms);
  CHECK(idle.places() == 0);
  CHECK(holding.places() == 4);
  for (slot* each : held) holding.give_back(*each);
  fleet.advance(10ms);
  CHECK(fleet.connections() == 3);
  CHECK(fleet.places.visits().planned() == never);
}

TEST_CASE("a resize keeps held connections and closes the surplus") {
  fake_base base{sized(4)};
  std::vector<slot*> held = base.hold(4);
  base.give_back(*held.back());
  held.pop_back();
  base.change(sized(2));
  base.settle();
  CHECK(base.places() == 3);
  const request& waiting = base.ask();
  for (slot* each : held) base.give_back(*each);
  base.settle();
  CHECK(waiting.granted != nullptr);
  CHECK(base.places() == 2);
  CHECK(base.stats().limit == 2);
  CHECK(base.stats().created == 4);
}

TEST_CASE("a larger size keeps overflow connections and serves those that wait") {
  fake_base base{sized(1, 1)};
  const std::vector<slot*> held = base.hold(2);
  const request& waiting = base.ask();
  base.change(sized(3));
  base.settle();
  CHECK(waiting.granted != nullptr);
  for (slot* each : held) base.give_back(*each);
  base.advance(1s);
  CHECK(base.stats().open == 3);
  CHECK(base.stats().overflow_now == 0);
}

}  // namespace
}  // namespace copool::detail::fakes
