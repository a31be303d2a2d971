// How the caretaker gets connections ready: by opening them, or by pinging those that are stale.

#include "core/backoff.hpp"
#include "core/caretaker.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// How long a waiter counts on a ping, clean-up or close before another connection is opened.
constexpr duration counted_on_for = 100ms;
// Handshakes take a core for milliseconds, on both sides.
constexpr std::size_t most_opening = 16;
constexpr duration longest_pause_with_waiters = 250ms;
constexpr duration longest_pause = 5s;
constexpr duration spare_kept_for = 10min;
// With less, keeping a spare would take a stream of pings.
constexpr duration least_ping_after_for_spare = 100ms;

}  // namespace

census caretaker::take_census(instant now) {
  census count;
  for (const slot* each : slots()) {
    const slot_state seen = each->state();
    if (seen.is(phase::vacant)) continue;
    ++(seen.has(mark::overflow) ? count.overflow_taken : count.taken);
    if (seen.is(phase::opening)) {
      ++count.coming;
    } else if (seen.is(phase::free)) {
      if (!base_.free_.is_fresh(*each, seen, now)) ++count.stale;
    } else if (!seen.is(phase::held)) {
      const instant given_up = each->changed_at.load(std::memory_order_relaxed) + counted_on_for;
      if (now >= given_up) continue;
      if (base_.has_waiters()) plan(given_up);
      if (seen.is(phase::tending) && !seen.is_spent()) {
        ++count.coming;
      } else if (!seen.has(mark::overflow)) {
        ++count.vacating;
      }
    }
  }
  return count;
}

void caretaker::grow(instant now) {
  // A returner whose clock differs from this one may have left a slot here for a ping.
  while (slot* fresh = base_.has_waiters() ? base_.free_.take(now) : nullptr) {
    base_.offer(*fresh, now);
    if (fresh->state().is(phase::free)) break;
  }
  const census count = take_census(now);
  const std::size_t waiting = std::max<std::size_t>(base_.waiting(), now < probe_end_ ? 1 : 0);
  const bool spare = base_.spare_wanted_.exchange(false);
  const growth wanted = plan_growth(limits(), count, waiting, spare);

  for (std::size_t i = 0; i < wanted.pings; ++i) start_ping(now);
  std::size_t opens = wanted.opens + wanted.overflow_opens;
  if (opens > 0) opens = std::min(opens, opens_allowed(waiting > 0 || spare, now));
  opens = account_.take(opens, now);
  for (std::size_t i = 0; i < opens; ++i) start_open(i >= wanted.opens, now);
  if (spare && account_.is_short()) base_.spare_wanted_.store(true);

  const bool full = count.taken + count.overflow_taken >= limits().most();
  base_.exhausted_.store((full || account_.is_short()) && count.stale == 0);
}

// While connects fail, one is started per pause.
std::size_t caretaker::opens_allowed(bool urgent, instant now) {
  const std::size_t room = most_opening - opening_;
  if (failures_ == 0 || room == 0) return room;
  const duration pause =
      backoff(failures_, urgent ? longest_pause_with_waiters : longest_pause, retry_jitter_);
  const bool due = now >= last_attempt_ + pause;
  plan((due ? now : last_attempt_) + pause);
  return due ? 1 : 0;
}

// A caller who can't wait for a ping, and comes less often than ping_after, would always miss. So
// for a while the freshest free connection is pinged just before it would need that.
void caretaker::keep_spare(instant now) {
  const duration trust = limits().ping_after;
  spare_used_at_ = std::max(spare_used_at_, base_.missed_at_.get());
  if (spare_used_at_ == instant{} || trust < least_ping_after_for_spare) return;

  const instant kept_until = spare_used_at_ + spare_kept_for;
  slot* spare = nullptr;
  instant fresh_until;
  bool any_held = false;
  bool any_tending = false;
  for (slot* each : slots()) {
    const slot_state seen = each->state();
    if (!seen.is_open() || seen.has(mark::overflow)) continue;
    // Opening stamps it too.
    if (seen.stamp() > lives_[each->index].opened_at && seen.stamp() < kept_until)
      spare_used_at_ = std::max(spare_used_at_, seen.stamp());
    any_held = any_held || seen.is(phase::held);
    any_tending = any_tending || seen.is(phase::tending);
    const instant end =
        seen.has(mark::suspect)
            ? now
            : std::max(seen.stamp() + trust, each->trusted_until.load(std::memory_order_relaxed));
    if (seen.is(phase::free) && end > fresh_until)
      std::tie(spare, fresh_until) = std::pair{each, end};
  }
  if (now >= spare_used_at_ + spare_kept_for) return;

  const duration margin = trust / 8;
  if (spare != nullptr && now < fresh_until - margin) {
    plan(fresh_until - margin);
  } else if (spare != nullptr && !any_tending) {
    if (!ping_if_free(*spare, spare->state(), now)) plan(now + margin);
  } else if (any_held || any_tending) {
    plan(now + margin);  // The fast path back tells nobody.
  }
}

void caretaker::start_ping(instant now) {
  for (slot* each : slots()) {
    const slot_state seen = each->state();
    if (!base_.free_.is_fresh(*each, seen, now) && ping_if_free(*each, seen, now)) return;
  }
  plan(now + 1ms);  // A request got there first.
}

bool caretaker::ping_if_free(slot& open, slot_state seen, instant now) {
  if (!seen.is(phase::free) || !open.replace(seen, seen.in(phase::tending).with(mark::cold)))
    return false;
  open.changed_at.store(now, std::memory_order_relaxed);
  plan(now + counted_on_for);
  driver_.ping(open);
  return true;
}

void caretaker::start_open(bool overflow, instant now) {
  last_attempt_ = now;
  const auto candidates = slots();
  const auto found = std::ranges::find_if(
      candidates, [](const slot* each) { return each->state().is(phase::vacant); });
  slot& chosen =
      found != candidates.end()
          ? **found
          : base_.free_.add(driver_.make_slot(static_cast<std::uint32_t>(slots().size())));
  chosen.update(
      [&](slot_state) { return vacant_state().in(phase::opening).with(mark::overflow, overflow); });
  lives_.resize(slots().size());
  lives_[chosen.index] = {};
  set_retirement(chosen);
  ++opening_;
  driver_.open(chosen);
}

}  // namespace copool::detail
