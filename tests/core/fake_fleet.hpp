#pragma once

#include "core/budget.hpp"
#include "core/fake_base.hpp"

#include <deque>

namespace copool::detail::fakes {

// Bases under one budget, on one manual clock.
class fake_fleet {
 public:
  explicit fake_fleet(std::size_t cap) : places{cap, [] {}} {}

  budget places;
  std::deque<fake_base> bases;
  instant now = origin;

  fake_base& add(std::size_t size, std::size_t min_size = 0) {
    rules wanted = sized(size);
    wanted.min_size = min_size;
    fake_base& added = bases.emplace_back(wanted);
    added.now = now;
    added.keeps.places().set_terms({.within = &places, .reserved = min_size, .expects_work = true});
    return added;
  }

  [[nodiscard]] std::size_t connections() const {
    std::size_t total = 0;
    for (const fake_base& each : bases) total += each.places();
    return total;
  }
  [[nodiscard]] bool is_due() { return places.visits().planned() <= now; }
  [[nodiscard]] instant next_visit() {
    instant next = places.visits().planned();
    for (const fake_base& each : bases) next = std::min(next, each.alarm);
    return next;
  }
  void set_time(instant time) {
    now = time;
    for (fake_base& each : bases) each.now = time;
  }

  // Makes every visit that falls due in that time, and lets every chore succeed at once.
  void advance(duration time = {}) {
    for (const instant end = now + time;; set_time(std::min(next_visit(), end))) {
      do {
        if (is_due()) places.review(now);
        for (fake_base& each : bases) each.settle();
      } while (is_due());
      if (now == end) return;
    }
  }
  // Asks for that many, and gives those that come within the time.
  std::vector<slot*> hold(fake_base& base, std::size_t count, duration time = 1s) {
    std::vector<request*> asked;
    while (asked.size() < count) asked.push_back(&base.ask(time));
    advance(time + 2 * tick);
    std::vector<slot*> held;
    for (const request* each : asked) {
      if (each->granted != nullptr) held.push_back(each->granted);
    }
    return held;
  }
};

}  // namespace copool::detail::fakes
