#pragma once

#include "core/caretaker.hpp"
#include "core/lender.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

namespace copool::detail::fakes {

using namespace std::chrono_literals;

// On a tick of the wheel and a step of the stamps, so that the first deadlines are exact.
inline constexpr instant origin{duration{std::int64_t{1} << 50}};
inline constexpr duration tick{1 << 20};

// Nothing falls due unless a test asks for it.
inline rules sized(std::size_t size, std::size_t max_overflow = 0) {
  return {.size = size,
          .max_overflow = max_overflow,
          .overflow_linger = 250ms,
          .idle_timeout = 1000h,
          .ping_after = 1000h,
          .sweep_interval = 100h};
}

inline refusal because(errc code) { return std::make_shared<const error>(code, "refused"); }

struct request : waiter {
  void grant(slot& held) noexcept override {
    ++outcomes;
    granted = &held;
  }
  void refuse(refusal why) noexcept override {
    ++outcomes;
    reason = std::move(why);
  }
  void abandon() noexcept override { ++outcomes; }
  [[nodiscard]] const void* loop() const noexcept override { return home; }

  [[nodiscard]] bool waits() const { return outcomes == 0; }
  [[nodiscard]] bool failed_with(errc code) const {
    return outcomes == 1 && reason && reason->code() == code;
  }

  int outcomes = 0;
  slot* granted = nullptr;
  refusal reason;
  instant deadline;
  const void* home = nullptr;
};

// A lender and its caretaker on a manual clock. Chores pile up until a test finishes them, and the
// caretaker runs only when its agenda says so.
class fake_base : private chores {
 public:
  explicit fake_base(const rules& wanted, std::uint32_t seed = 1)
      : limits{wanted},
        lends{wanted,
              {.wake_caretaker = [this] { woken_ = true; },
               .dispose = [this](slot& orphan) { disposed.push_back(&orphan); },
               .refuse_closed = [] { return because(errc::pool_closed); }}},
        keeps{lends, wanted, *this, origin, seed} {
    lends.visits().visit_now();
  }
  virtual ~fake_base() = default;

  rules limits;
  instant now = origin;
  lender lends;
  caretaker keeps;

  std::deque<slot*> opening, pinging, closing;
  std::vector<slot*> cut, dismissed, disposed, long_holds;
  std::vector<std::uint64_t> overflow_warnings;
  const slot* expendable = nullptr;
  instant follow_up_at = never;
  instant alarm = never;
  int reviews = 0;

  // The keeper's side.

  [[nodiscard]] bool is_due() const { return woken_ || alarm <= now; }
  void attend() {
    if (!std::exchange(woken_, false)) {
      ++reviews;
      keeps.review(now);
    }
    alarm = lends.visits().planned();
  }
  [[nodiscard]] bool has_chores() const {
    return !opening.empty() || !pinging.empty() || !closing.empty();
  }
  void finish_open() { keeps.opened(oldest(opening), now); }
  void fail_open(refusal permanent = nullptr) {
    keeps.open_failed(oldest(opening), std::move(permanent), now);
  }
  void finish_ping() { keeps.pinged(oldest(pinging), now); }
  void fail_ping() {
    lends.report_broken(*pinging.front());
    finish_ping();
  }
  void finish_close() { keeps.closed(oldest(closing)); }

  // Makes every visit that falls due in that time.
  void advance(duration time = {}) {
    for (const instant end = now + time;; now = std::min(alarm, end)) {
      while (is_due()) attend();
      if (now == end) return;
    }
  }
  // Lets every chore succeed, in no time.
  void settle() {
    for (advance(); has_chores(); advance()) {
      while (!opening.empty()) finish_open();
      while (!pinging.empty()) finish_ping();
      while (!closing.empty()) finish_close();
    }
  }
  void change(const rules& wanted) {
    limits = wanted;
    keeps.change(wanted, now);
  }
  void close(duration grace) {
    lends.close();
    keeps.cut_off_at(now + grace);
  }

  // A request's side.

  void enqueue(request& asked, duration timeout) {
    asked.deadline = now + timeout;
    lends.enqueue(asked, now, asked.deadline);
  }
  request& ask(duration timeout = 5s) {
    request& asked = requests_.emplace_back();
    if (slot* claimed = lends.try_claim(now)) {
      asked.grant(*claimed);
    } else {
      enqueue(asked, timeout);
    }
    advance();
    return asked;
  }
  // Throws unless that many can be had at once.
  std::vector<slot*> hold(std::size_t count) {
    std::vector<slot*> held;
    while (held.size() < count) {
      const request& asked = ask();
      settle();
      if (asked.granted == nullptr) throw error{errc::acquire_timeout, "no connection to hold"};
      held.push_back(asked.granted);
    }
    return held;
  }
  slot& hold_one() { return *hold(1).front(); }
  void give_back(slot& held) {
    if (!lends.try_put_back(held)) lends.offer(held, now);
  }
  // Leaves that many connections free.
  void warm(std::size_t count) {
    for (slot* each : hold(count)) give_back(*each);
    advance();
  }

  [[nodiscard]] base_stats stats() const { return keeps.stats(); }
  // The connections that the server could see.
  [[nodiscard]] std::size_t places() const {
    return lends.list().slots().size() - count(phase::vacant);
  }
  [[nodiscard]] std::size_t count(phase wanted) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        lends.list().slots(), [&](const slot* each) { return each->state().is(wanted); }));
  }

 private:
  static slot& oldest(std::deque<slot*>& queue) {
    slot& first = *queue.front();
    queue.pop_front();
    return first;
  }

  std::unique_ptr<slot> make_slot(std::uint32_t index) override {
    return std::make_unique<slot>(index);
  }
  void open(slot& target) override { opening.push_back(&target); }
  void ping(slot& target) override { pinging.push_back(&target); }
  void close(slot& target) override { closing.push_back(&target); }
  [[nodiscard]] bool is_expendable(const slot& owned) const override {
    return &owned == expendable;
  }
  void dismiss(slot& owned) override { dismissed.push_back(&owned); }
  void cut_off(slot& owned) override { cut.push_back(&owned); }
  instant follow_up(slot&, instant time) override {
    return time < follow_up_at ? follow_up_at : never;
  }
  void warn_long_hold(slot& held, duration) override { long_holds.push_back(&held); }
  void warn_overflow(std::uint64_t opened) override { overflow_warnings.push_back(opened); }
  refusal refuse_late() override { return because(errc::acquire_timeout); }

  bool woken_ = false;
  std::deque<request> requests_;
};

}  // namespace copool::detail::fakes
