#include "core/fake_base.hpp"

#include <catch2/catch.hpp>

#include <thread>

namespace copool::detail::fakes {
namespace {

struct full_base : fake_base {
  full_base() : fake_base{sized(1)} {}

  void withdraw(request& asked) {
    bool done = false;
    lender::withdraw(asked, [&done] { done = true; });
    CHECK(done);
  }
  void enqueue_elsewhere(request& asked) {
    const std::jthread other{[&] { enqueue(asked, 5s); }};
  }

  slot& held = hold_one();
};

}  // namespace

TEST_CASE("a base starts empty, opens on demand and reuses what it has") {
  fake_base base{sized(2)};
  base.advance(1h);
  CHECK(base.opening.empty());
  const request& asked = base.ask();
  REQUIRE(base.opening.size() == 1);
  CHECK(base.stats().waiting == 1);
  base.settle();
  REQUIRE(asked.granted != nullptr);
  CHECK(base.stats().in_use == 1);
  base.give_back(*asked.granted);
  CHECK(base.stats().idle == 1);
  CHECK(base.lends.try_claim(base.now) == asked.granted);
  CHECK(base.stats().created == 1);
}

TEST_CASE("a waiter takes a returned connection if that comes before the new one") {
  fake_base base{sized(2)};
  slot& held = base.hold_one();
  const request& asked = base.ask();
  base.give_back(held);
  CHECK(asked.granted == &held);
  base.settle();
  CHECK(base.stats().idle == 1);
}

TEST_CASE("a request with no time to wait still opens a connection") {
  fake_base base{sized(1)};
  CHECK(base.ask(0ms).failed_with(errc::acquire_timeout));
  base.settle();
  CHECK(base.stats().idle == 1);
}

TEST_CASE("a spare is opened on request, within size") {
  fake_base base{sized(1, 5)};
  base.lends.request_spare();
  base.settle();
  REQUIRE(base.lends.try_claim(base.now) != nullptr);
  base.lends.request_spare();
  base.settle();
  CHECK(base.stats().created == 1);
}

TEST_CASE("a waiter counts on a clean-up for a while before another connection is opened") {
  fake_base base{sized(2)};
  base.lends.set_aside(base.hold_one(), base.now);
  base.ask();
  base.advance(100ms - 1ns);
  CHECK(base.opening.empty());
  base.advance(1ns);
  CHECK(base.opening.size() == 1);
}

TEST_CASE("a waiter doesn't count on the clean-up of a broken connection") {
  fake_base base{sized(2)};
  slot& held = base.hold_one();
  base.lends.report_broken(held);
  base.lends.set_aside(held, base.now);
  base.ask();
  CHECK(base.opening.size() == 1);
}

TEST_CASE_METHOD(full_base, "waiters are served oldest first, and newcomers don't overtake") {
  const request& first = ask();
  const request& second = ask(1s);
  give_back(held);
  CHECK(first.granted == &held);
  CHECK(lends.try_claim(now) == nullptr);
  const request& third = ask();
  give_back(held);
  CHECK(second.granted == &held);
  CHECK(third.waits());
}

TEST_CASE_METHOD(full_base, "another thread's waiter is passed over only if barely older") {
  const bool barely = GENERATE(true, false);
  request foreign;
  request local;
  // Two threads in a row never share a lane.
  enqueue_elsewhere(foreign);
  advance(barely ? 500us : 2ms);
  std::jthread{[&] {
    enqueue(local, 5s);
    give_back(held);
  }}.join();
  CHECK((barely ? local : foreign).granted == &held);
  give_back(held);
  CHECK((barely ? foreign : local).granted == &held);
}

TEST_CASE("a thread that has its share of connections is passed over by 50 ms at most") {
  const duration head_start = GENERATE(49ms, 51ms);
  fake_base base{sized(2)};
  request served;
  request foreign;
  request local;
  std::jthread{[&] {
    const std::vector<slot*> held = base.hold(2);
    std::jthread{[&] {
      base.enqueue(served, 5s);
      base.enqueue(foreign, 5s);
    }}.join();
    base.give_back(*held[0]);
    base.advance(head_start);
    base.enqueue(local, 5s);
    base.give_back(*held[1]);
  }}.join();
  CHECK(served.granted != nullptr);
  CHECK(local.waits() == (head_start > 50ms));
  CHECK(foreign.waits() == (head_start < 50ms));
}

TEST_CASE_METHOD(full_base, "a grant just before the deadline beats the time-out") {
  const request& asked = ask(100 * tick);
  advance(100 * tick - 1ns);
  give_back(held);
  advance(1s);
  CHECK(asked.granted == &held);
  CHECK(asked.outcomes == 1);
  CHECK(stats().timeouts == 0);
}

TEST_CASE_METHOD(full_base, "a time-out at the deadline leaves the connection to the next") {
  const request& patient = ask(1h);
  const request& asked = ask(100 * tick);
  const request& next = ask(1h);
  advance(100 * tick);
  give_back(held);
  give_back(held);
  CHECK(asked.failed_with(errc::acquire_timeout));
  CHECK(patient.granted == &held);
  CHECK(next.granted == &held);
  CHECK(stats().timeouts == 1);
}

TEST_CASE_METHOD(full_base, "a withdrawal before the grant leaves the connection free") {
  request& asked = ask();
  withdraw(asked);
  withdraw(asked);
  give_back(held);
  advance(1min);
  CHECK(asked.outcomes == 1);
  CHECK(asked.granted == nullptr);
  CHECK(asked.reason == nullptr);
  CHECK(stats().waiting == 0);
  CHECK(lends.try_claim(now) == &held);
}

TEST_CASE_METHOD(full_base, "a withdrawal after the grant or the time-out changes nothing") {
  request& granted = ask();
  request& late = ask();
  give_back(held);
  advance(1min);
  withdraw(granted);
  withdraw(late);
  CHECK(granted.outcomes == 1);
  CHECK(granted.granted == &held);
  CHECK(late.failed_with(errc::acquire_timeout));
}

TEST_CASE_METHOD(full_base, "only the waiters of a dying loop are abandoned") {
  request& doomed = ask();
  const request& other = ask();
  doomed.home = this;
  lends.abandon_waiters_on(this);
  give_back(held);
  CHECK(doomed.outcomes == 1);
  CHECK(doomed.granted == nullptr);
  CHECK(other.granted == &held);
}

TEST_CASE_METHOD(full_base, "hand-offs on a full base don't wake the caretaker") {
  ask();
  const int before = reviews;
  for (int i = 0; i < 100; ++i) {
    ask();
    give_back(held);
    advance(1ms);
  }
  CHECK(reviews == before);
}

TEST_CASE_METHOD(full_base, "the fast path is back once the waiters are gone") {
  ask();
  CHECK_FALSE(lends.try_put_back(held));
  give_back(held);
  give_back(held);
  REQUIRE(lends.try_claim(now) == &held);
  CHECK(lends.try_put_back(held));
}

TEST_CASE_METHOD(full_base, "a discarded connection keeps its slot until it has closed") {
  const request& asked = ask();
  lends.discard(held, now);
  advance(1s);
  CHECK(closing.size() == 1);
  CHECK(opening.empty());
  settle();
  CHECK(asked.granted != nullptr);
}

}  // namespace copool::detail::fakes
