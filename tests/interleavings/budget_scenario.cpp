#include "core/fake_fleet.hpp"
#include "lanes.hpp"
#include "scenarios.hpp"
#include "scheduler.hpp"

#include <deque>
#include <set>

namespace explorer {
namespace {

using namespace copool::detail;
using namespace copool::detail::fakes;

// Three bases under a budget. Requests hold the first while they ask one of the others.
class budget_run {
 public:
  explicit budget_run(bool resizes)
      : reserve_{below(2)}, cap_{draw_cap()}, fleet_{cap_}, changes_left_{resizes ? 3 : 0} {
    fleet_.add(1 + below(4));
    fleet_.add(1 + below(3));
    fleet_.add(1 + below(3), reserve_);
  }

  void play() {
    clients_ = 2 + below(3);
    for (std::size_t i = 0; i < clients_; ++i) {
      spawn([this] { be_client(); }, threads_with_lanes().at(below(3)));
    }
    spawn([this] { be_keeper(); });
    run([this] { move_time_on(); });
    check(fleet_.places.used() == 0, "every place is given back");
  }

 private:
  // Two places beyond the reserve are the least that a nested acquire needs.
  [[nodiscard]] std::size_t draw_cap() const { return reserve_ + 2 + below(3); }

  void sleep(duration time) {
    const instant end = fleet_.now + time;
    wake_ups_.insert(end);
    await([&] { return fleet_.now >= end; });
  }

  slot& acquire(fake_base& base) {
    slot* held = base.lends.try_claim(fleet_.now);
    if (held == nullptr) {
      request& asked = requests_.emplace_back();
      base.enqueue(asked, 10s);
      await([&] { return !asked.waits(); });
      held = asked.granted;
    }
    check(held != nullptr, "no request starves or deadlocks");
    check(holds_.insert(held).second, "a connection has one holder");
    return *held;
  }

  void give_back(fake_base& base, slot& held) {
    if (percent(50)) sleep(one_of({0, 4, 30}) * tick);
    check(held.state().is(phase::held), "a slot stays held until it is returned");
    holds_.erase(&held);
    base.give_back(held);
  }

  void be_client() {
    for (std::size_t round = 1 + below(3); round > 0; --round) {
      fake_base& outer = fleet_.bases[0];
      fake_base& inner = fleet_.bases[1 + below(2)];
      // Lowering the cap under holders that wait for more could leave them no way out.
      slot* first = percent(60) && !may_shrink_ ? &acquire(outer) : nullptr;
      give_back(inner, acquire(inner));
      if (first != nullptr) give_back(outer, *first);
    }
    --clients_;
  }

  void change_something() {
    --changes_left_;
    if (may_shrink_ && percent(60)) {
      cap_ = draw_cap();
      fleet_.places.resize(cap_);
      return;
    }
    fake_base& base = fleet_.bases[below(3)];
    rules next = base.limits;
    next.size = 1 + below(4);
    base.change(next);
  }

  void attend(fake_base& base) {
    const std::size_t opening = base.opening.size();
    base.attend();
    if (base.opening.size() == opening) return;
    check(fleet_.connections() <= cap_, "the server never sees more than the cap");
    check(base.places() < cap_, "no base has the whole budget");
  }

  void take_a_step(fake_base& base) {
    if (base.is_due() && percent(60)) {
      attend(base);
    } else if (!base.closing.empty() && percent(50)) {
      base.finish_close();
    } else if (!base.opening.empty()) {
      percent(5) ? base.fail_open() : base.finish_open();
    }
  }

  [[nodiscard]] bool has_work() {
    return fleet_.is_due() || std::ranges::any_of(fleet_.bases, [](const fake_base& each) {
             return each.is_due() || each.has_chores();
           });
  }

  void be_keeper() {
    while (clients_ > 0) {
      await([&] { return has_work() || clients_ == 0; });
      if (changes_left_ > 0 && percent(10)) {
        change_something();
      } else if (fleet_.is_due() && percent(50)) {
        fleet_.places.review(fleet_.now);
      } else {
        take_a_step(fleet_.bases[below(3)]);
      }
    }
    fleet_.advance(100ms);
    check(fleet_.connections() <= cap_, "a lowered cap is reached");
    check(fleet_.connections() == fleet_.places.used(), "the budget counts every connection");
    for (fake_base& each : fleet_.bases) each.close({});
    fleet_.advance();
  }

  void move_time_on() {
    const auto wake_up = wake_ups_.upper_bound(fleet_.now);
    const instant next =
        std::min(wake_up == wake_ups_.end() ? never : *wake_up, fleet_.next_visit());
    check(next < origin + 1min, "somebody is due to wake");
    fleet_.set_time(next);
  }

  const std::size_t reserve_;
  std::size_t cap_;
  fake_fleet fleet_;
  int changes_left_;
  const bool may_shrink_ = changes_left_ > 0 && percent(50);
  std::deque<request> requests_;
  std::set<const slot*> holds_;
  std::set<instant> wake_ups_;
  std::size_t clients_ = 0;
};

}  // namespace

void explore_budget(bool resizes) { budget_run{resizes}.play(); }

}  // namespace explorer
