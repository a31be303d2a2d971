#pragma once

#include "core/budget.hpp"
#include "core/growth.hpp"
#include "core/lender.hpp"

#include <copool/stats.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <vector>

namespace copool::detail {

// What a caretaker has done for it. None of these may block, or report back from inside the call.
class chores {
 public:
  [[nodiscard]] virtual std::unique_ptr<slot> make_slot(std::uint32_t index) = 0;
  virtual void open(slot& opening) = 0;   // Ends in opened() or open_failed().
  virtual void ping(slot& tending) = 0;   // Ends in pinged().
  virtual void close(slot& closing) = 0;  // Ends in closed().
  // Whether its holder is merely waiting, and needs no grace when the base closes.
  [[nodiscard]] virtual bool is_expendable(const slot& owned) const = 0;
  // Ends the connection of an expendable holder, who then asks for another.
  virtual void dismiss(slot& owned) = 0;
  // Breaks the connection under its owner.
  virtual void cut_off(slot& owned) = 0;
  // Finishes a clean-up that nobody else is finishing. Returns when to ask again.
  [[nodiscard]] virtual instant follow_up(slot& open, instant now) = 0;

  virtual void warn_long_hold(slot& held, duration time) = 0;
  virtual void warn_overflow(std::uint64_t opened) = 0;
  [[nodiscard]] virtual refusal refuse_late() = 0;

 protected:
  ~chores() = default;
};

// The lifecycle rules of one base. Each review() compares the slots and waiters with the rules,
// starts what is missing, and plans the next review. All but stats() belong to one thread.
class caretaker {
 public:
  // Sweeps fall at multiples of the interval from `now`.
  caretaker(lender& base, const rules& limits, chores& driver, instant now,
            std::uint32_t seed) noexcept;

  void review(instant now);

  void change(const rules& limits, instant now);
  [[nodiscard]] account& places() noexcept { return account_; }
  // Closes every connection but `kept` as soon as it is free.
  void retire_all(instant now, const slot* kept = nullptr);
  void retire_by(slot& open, instant time);

  void opened(slot& opening, instant now);
  // With `permanent`, retrying can't help, so waiters get it at once.
  void open_failed(slot& opening, refusal permanent, instant now);
  // A ping that failed has reported the slot broken.
  void pinged(slot& tending, instant now);
  void closed(slot& closing);
  // A broken connection was exchanged for a new one under its holder.
  void replaced(slot& owned);

  // Wants one connection, even an overflow one, until one opens, that proves hopeless, or `end`.
  void probe_until(instant end);
  // For a closed lender: when to cut off the slots that are still owned.
  void cut_off_at(instant deadline);
  // Whether that has been called, and nothing is left for the caretaker to do.
  [[nodiscard]] bool finished() const noexcept { return finished_ && cut_off_at_ != never; }

  [[nodiscard]] base_stats stats() const noexcept;

 private:
  // What a slot's retire_at follows from. It is kept here so that a slot stays one cache line.
  struct life {
    instant opened_at = never;
    double share = 1;  // Of max_lifetime.
    instant ends_by = never;
  };

  [[nodiscard]] static slot_state vacant_state() noexcept { return slot_state{}.with(mark::cold); }
  [[nodiscard]] const rules& limits() const noexcept { return rules_; }
  [[nodiscard]] std::span<slot* const> slots() const noexcept { return base_.free_.slots(); }
  [[nodiscard]] double jitter() noexcept;
  void plan(instant time) noexcept { base_.agenda_.plan(time); }

  void set_retirement(slot& any);
  void look_after(slot& any, instant now);
  void watch_hold(slot& open, instant now);
  void retire(slot& open, instant now);
  bool close_if_free(slot& open, slot_state seen, instant now);
  void start_closing(slot& doomed, instant now);
  void note_breakage();
  void refit(instant now);
  void sweep(instant now);
  void wind_down(instant now);

  [[nodiscard]] census take_census(instant now);
  void grow(instant now);
  [[nodiscard]] std::size_t opens_allowed(bool urgent, instant now);
  void keep_spare(instant now);
  void start_ping(instant now);
  bool ping_if_free(slot& open, slot_state seen, instant now);
  void start_open(bool overflow, instant now);

  template <std::invocable<lane&> Job>
  bool in_each_lane(instant now, Job job);
  void refuse_waiters(instant now);

  lender& base_;
  rules rules_;
  account account_{base_};
  chores& driver_;
  std::minstd_rand random_;
  std::vector<life> lives_;  // By the slots' indices.
  instant next_sweep_;
  instant cut_off_at_ = never;
  std::size_t opening_ = 0;
  instant probe_end_;
  instant spare_used_at_;  // The last miss, or a hand-out that followed in time. Zero: never.
  bool finished_ = false;

  unsigned failures_ = 0;  // Connects that have failed in a row.
  instant last_attempt_;
  double retry_jitter_ = 0;
  refusal permanent_failure_;  // Yet to be given to waiters.

  live<std::uint64_t> created_, closed_, validated_, evicted_, timeouts_, errors_;
  live<std::uint64_t> overflow_since_sweep_, overflow_total_;
};

}  // namespace copool::detail
