#include "core/budget.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// The fast path tells nobody that a connection is free, so a budget that is short keeps looking.
constexpr duration look_again_after = 5ms;
// Moving a place costs a connect, so it must not go back and forth between bases that are level.
constexpr duration idle_enough = 50ms;
constexpr duration idle_enough_for_last = 250ms;
constexpr duration wait_before_asking_back = 10ms;
// With more busy bases than places, each keeps its one connection for this long.
constexpr duration time_slice = 100ms;
// Its holders may be slow, or waiting for the very base that lacks the place.
constexpr duration debt_counted_for = 50ms;

std::size_t count_in(const lender& base, std::initializer_list<phase> phases) noexcept {
  return static_cast<std::size_t>(std::ranges::count_if(base.list().slots(), [&](const slot* each) {
    return std::ranges::find(phases, each->state().current()) != phases.end();
  }));
}

}  // namespace

template <std::invocable Change>
void account::update(Change change) {
  if (terms_.within != nullptr) terms_.within->leave(*this);
  change();
  if (terms_.within != nullptr) terms_.within->enter(*this);
}

void account::set_terms(const terms& wanted) {
  budget* before = terms_.within;
  if (before != nullptr && before != wanted.within) base_.forgive();
  if (is_short()) wake();
  update([&] {
    terms_ = wanted;
    lacking_ = 0;
  });
  for (budget* each : {before, wanted.within}) {
    if (each != nullptr && each->is_unsettled()) each->visits().visit_now();
  }
}

std::size_t account::take(std::size_t wanted, instant now) {
  if (wanted == 0 && granted_ == 0 && !is_short()) return 0;
  const bool was_short = is_short();
  std::size_t taken = std::min(wanted, granted_);
  update([&] {
    used_ -= std::exchange(granted_, 0) - taken;
    lacking_ = 0;
  });
  budget* within = terms_.within;
  // While others lack places, the review decides who is next.
  const auto has_place = [&] {
    return within == nullptr || (within->needy_.empty() && within->has_place_for(*this));
  };
  for (; taken < wanted && has_place(); ++taken) {
    update([&] { ++used_; });
    granted_at_ = now;
  }
  if (taken < wanted && is_in_need()) update([&] { lacking_ = wanted - taken; });
  if (!was_short) lacking_since_ = now;
  if (within != nullptr && (was_short || within->is_unsettled())) within->visits().visit_now();
  return taken;
}

void account::release() {
  update([&] { --used_; });
  if (terms_.within != nullptr && terms_.within->is_unsettled())
    terms_.within->visits().visit_now();
}

void budget::enter(account& added) {
  used_.add(added.used_);
  committed_ += std::max(added.used_, added.terms_.reserved);
  if (added.lacks_first()) ++lacking_first_;
  if (added.used_ > 0) holders_.push_back(&added);
  if (added.is_short()) needy_.push_back(&added);
}

void budget::leave(account& removed) {
  used_.set(used() - removed.used_);
  committed_ -= std::max(removed.used_, removed.terms_.reserved);
  if (removed.lacks_first()) --lacking_first_;
  if (removed.used_ > 0) std::erase(holders_, &removed);
  if (removed.is_short()) std::erase(needy_, &removed);
}

void budget::resize(std::size_t cap) {
  cap_ = cap;
  // Places that were granted under the old cap, and not yet taken, are decided anew.
  for (account* each : std::vector{holders_}) {
    if (each->granted_ == 0) continue;
    each->update([&] {
      each->used_ -= each->granted_;
      each->lacking_ += std::exchange(each->granted_, 0);
    });
  }
  agenda_.visit_now();
}

bool budget::would_have_all(const account& taker) const noexcept {
  const account* sibling = taker.terms_.sibling;
  return taker.used_ + (sibling != nullptr ? sibling->used_ : 0) + 1 >= cap_;
}

// The last places are for bases' first connections. Requests that hold connections of other bases
// may be waiting for those, and would otherwise wait for each other.
std::ptrdiff_t budget::room_needed_by(const account& taker) const noexcept {
  const std::size_t kept = std::min(lacking_first_, std::clamp<std::size_t>(cap_ / 3, 1, 3));
  return taker.lacks_first() ? 1 : 1 + static_cast<std::ptrdiff_t>(kept);
}

bool budget::has_place_for(const account& taker) const noexcept {
  if (taker.used_ < taker.terms_.reserved) return used() < cap_;
  return !would_have_all(taker) &&
         std::cmp_greater_equal(less(cap_, committed_), room_needed_by(taker));
}

void budget::sort_needy() {
  std::ranges::sort(needy_, {}, [](const account* each) {
    return std::tuple{each->used_ >= each->terms_.reserved, each->used_, each->lacking_since_};
  });
}

void budget::review(instant now) {
  agenda_.clear();
  for (account* each : std::vector{needy_}) {
    if (each->is_in_need()) continue;
    each->update([&] { each->lacking_ = 0; });
    each->wake();  // It has told its waiters not to.
  }
  grant(now);
  if (is_unsettled()) {
    make_room(now);
    agenda_.plan(now + look_again_after);
  } else {
    for (account* each : holders_) each->base_.forgive();
  }
}

void budget::grant(instant now) {
  for (;;) {
    sort_needy();
    const auto next =
        std::ranges::find_if(needy_, [&](const account* each) { return has_place_for(*each); });
    if (next == needy_.end()) return;
    account& taker = **next;
    taker.update([&] {
      ++taker.used_;
      ++taker.granted_;
      --taker.lacking_;
    });
    taker.granted_at_ = taker.lacking_since_ = now;
    taker.wake();
  }
}

budget::outlook budget::look_ahead(instant now) {
  outlook ahead{.room =
                    static_cast<std::ptrdiff_t>(cap_) - static_cast<std::ptrdiff_t>(committed_)};
  for (account* each : holders_) {
    // A debt is read first, since paying it turns it into a doomed slot.
    const bool will_pay = each->base_.owes_one() && now < each->asked_back_at_ + debt_counted_for;
    const std::size_t leaving =
        count_in(each->base_, {phase::doomed, phase::closing}) + (will_pay ? 1 : 0);
    each->staying_ = less(each->used_, leaving);
    ahead.room +=
        static_cast<std::ptrdiff_t>(std::min(leaving, less(each->used_, each->terms_.reserved)));
    // A base whose connects hang must not keep the others from moving.
    const bool is_recent = now < each->granted_at_ + time_slice;
    ahead.moving +=
        leaving + (is_recent ? each->granted_ + count_in(each->base_, {phase::opening}) : 0);
  }
  return ahead;
}

void budget::make_room(instant now) {
  outlook ahead = look_ahead(now);
  const auto reclaim_for = [&](const account* taker) {
    if (!close_idle_for(taker, now) && !ask_back_for(taker, now)) return false;
    ++ahead.room;
    ++ahead.moving;
    return true;
  };
  while (ahead.room < 0 && reclaim_for(nullptr)) {
  }

  // More at once would connect no faster, and would close even the connections most in use.
  const std::size_t most_moving = std::max<std::size_t>(4, cap_ / 4);
  for (const account* taker : needy_) {
    // A base grows by one at a time, since that may be all it takes to serve its waiters.
    const bool is_growing = taker->granted_ + count_in(taker->base_, {phase::opening}) > 0;
    if (is_growing || taker->used_ < taker->terms_.reserved) continue;
    if (would_have_all(*taker)) {
      // Only its base's other connections can give way, and one at a time.
      const account* sibling = taker->terms_.sibling;
      if (sibling != nullptr && sibling->used_ > 0 && sibling->staying_ == sibling->used_)
        reclaim_for(taker);
      continue;
    }
    while (ahead.room < room_needed_by(*taker)) {
      if (ahead.moving >= most_moving || !reclaim_for(taker)) return;
    }
    --ahead.room;
  }
}

bool budget::may_give(const account& giver, const account* taker) const noexcept {
  if (&giver == taker || giver.staying_ <= giver.terms_.reserved) return false;
  return taker == nullptr || !would_have_all(*taker) || &giver == taker->terms_.sibling;
}

bool budget::close_idle_for(const account* taker, instant now) {
  account* giver = nullptr;
  slot* idlest = nullptr;
  slot_state idlest_state;
  for (account* each : holders_) {
    if (!may_give(*each, taker) || each->base_.has_waiters()) continue;
    const bool at_once = taker == nullptr || taker->used_ == 0 || each->staying_ > taker->used_ + 1;
    const instant latest =
        at_once ? never : now - (each->staying_ == 1 ? idle_enough_for_last : idle_enough);
    for (slot* candidate : each->base_.list().slots()) {
      const slot_state seen = candidate->state();
      if (!seen.is(phase::free) || seen.stamp() > latest) continue;
      if (idlest != nullptr && idlest_state.stamp() <= seen.stamp()) continue;
      std::tie(giver, idlest, idlest_state) = std::tuple{each, candidate, seen};
    }
  }
  if (idlest == nullptr || !idlest->replace(idlest_state, idlest_state.in(phase::tending)))
    return false;
  giver->base_.discard(*idlest, now);
  --giver->staying_;
  return true;
}

bool budget::ask_back_for(const account* taker, instant now) {
  if (taker != nullptr && now < taker->lacking_since_ + wait_before_asking_back) return false;
  account* giver = nullptr;
  for (account* each : holders_) {
    // Dedicated connections are closed on return anyway.
    if (!may_give(*each, taker) || !each->terms_.expects_work || each->base_.owes_one()) continue;
    const bool is_fair = taker == nullptr || each->staying_ > taker->used_ + 1 ||
                         (taker->used_ == 0 && now >= each->granted_at_ + time_slice);
    // The richest, and of those the one that has had its places longest.
    if (is_fair && (giver == nullptr || std::pair{each->staying_, giver->granted_at_} >
                                            std::pair{giver->staying_, each->granted_at_}))
      giver = each;
  }
  if (giver == nullptr) return false;
  giver->base_.ask_one_back();
  giver->asked_back_at_ = now;
  --giver->staying_;
  return true;
}

}  // namespace copool::detail
