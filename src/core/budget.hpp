#pragma once

#include "core/agenda.hpp"
#include "core/lender.hpp"
#include "core/live.hpp"

#include <cstddef>
#include <functional>
#include <vector>

namespace copool::detail {

class budget;

// The places that one lender's connections take in a budget: one for each slot that isn't vacant.
// Accounts and budgets belong to the caretakers' thread, so requests never touch them.
class account {
 public:
  struct terms {
    budget* within = nullptr;
    std::size_t reserved = 0;
    // It serves requests, so while it has no connection a place is left for its first.
    bool expects_work = false;
    const account* sibling = nullptr;  // Of the same base.
  };

  explicit account(lender& base) noexcept : base_{base} {}

  void set_terms(const terms& wanted);
  // Takes up to `wanted` places, and says how many. The caretaker is woken when there are more.
  [[nodiscard]] std::size_t take(std::size_t wanted, instant now);
  void release();
  [[nodiscard]] bool is_short() const noexcept { return lacking_ > 0; }

 private:
  friend budget;

  template <std::invocable Change>
  void update(Change change);
  // Whether others should give way. A spare for a base that has connections isn't worth that.
  [[nodiscard]] bool is_in_need() const noexcept {
    return base_.has_waiters() || used_ == 0 || used_ < terms_.reserved;
  }
  [[nodiscard]] bool lacks_first() const noexcept {
    return terms_.expects_work && used_ == 0 && terms_.reserved == 0;
  }
  void wake() noexcept { base_.visits().visit_now(); }

  lender& base_;
  terms terms_;
  std::size_t used_ = 0;
  std::size_t granted_ = 0;  // Among the used, but not yet taken.
  std::size_t lacking_ = 0;
  std::size_t staying_ = 0;  // During a review: the used that aren't on their way out.
  instant lacking_since_;
  instant granted_at_;
  instant asked_back_at_;
};

// A cap on the connections of several bases. Each review() gives free places to the bases that lack
// them, the poorest first, and has others close connections to make more.
class budget {
 public:
  budget(std::size_t cap, std::function<void()> wake) : agenda_{std::move(wake)}, cap_{cap} {}

  void resize(std::size_t cap);
  void review(instant now);

  [[nodiscard]] agenda& visits() noexcept { return agenda_; }
  // From any thread.
  [[nodiscard]] std::size_t used() const noexcept { return used_.get(); }

 private:
  friend account;

  // The state of the connections during a review.
  struct outlook {
    std::ptrdiff_t room = 0;  // Free places, once those that are closing have closed.
    std::size_t moving = 0;   // Opening or closing.
  };

  void enter(account& added);
  void leave(account& removed);
  [[nodiscard]] bool is_unsettled() const noexcept { return !needy_.empty() || committed_ > cap_; }
  [[nodiscard]] bool would_have_all(const account& taker) const noexcept;
  [[nodiscard]] std::ptrdiff_t room_needed_by(const account& taker) const noexcept;
  [[nodiscard]] bool has_place_for(const account& taker) const noexcept;
  void sort_needy();

  void grant(instant now);
  [[nodiscard]] outlook look_ahead(instant now);
  void make_room(instant now);
  // A null taker: the budget is over its cap.
  [[nodiscard]] bool may_give(const account& giver, const account* taker) const noexcept;
  [[nodiscard]] bool close_idle_for(const account* taker, instant now);
  [[nodiscard]] bool ask_back_for(const account* taker, instant now);

  agenda agenda_;
  std::size_t cap_;
  live<std::size_t> used_;
  std::size_t committed_ = 0;      // Used or reserved.
  std::size_t lacking_first_ = 0;  // Accounts that a place is left for.
  std::vector<account*> holders_;
  std::vector<account*> needy_;
};

}  // namespace copool::detail
