#include "core/caretaker.hpp"

#include "core/backoff.hpp"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// How far the clock that stamps hand-outs may lag.
constexpr duration stamp_lag = 10ms;
// How long a waiter counts on a ping, clean-up or close before another connection is opened.
constexpr duration counted_on_for = 100ms;
// Handshakes take a core for milliseconds, on both sides.
constexpr std::size_t most_opening = 16;
constexpr duration longest_pause_with_waiters = 250ms;
constexpr duration longest_pause = 5s;
constexpr duration spare_kept_for = 10min;
// With less, keeping a spare would take a stream of pings.
constexpr duration least_ping_after_for_spare = 100ms;

slot_state vacant_state() noexcept { return slot_state{}.with(mark::cold); }

bool is_unfit(const slot& any, slot_state seen, instant now) noexcept {
  return seen.has(mark::broken) || now >= any.retire_at;
}

}  // namespace

caretaker::caretaker(lender& base, const rules& limits, chores& driver, instant now,
                     std::uint32_t seed) noexcept
    : base_{base},
      rules_{limits},
      driver_{driver},
      random_{seed},
      next_sweep_{now + limits.sweep_interval} {}

double caretaker::jitter() noexcept { return std::uniform_real_distribution<>{}(random_); }

void caretaker::review(instant now) {
  base_.agenda_.clear();
  base_.exhausted_.store(false);
  if (base_.is_closed()) {
    wind_down(now);
    return;
  }
  if (now >= next_sweep_) sweep(now);
  for (slot* each : slots()) look_after(*each, now);
  // The turn in each lane makes every earlier waiter visible: see lender::admit().
  in_each_lane(now, [](lane&) {});
  // Growing comes first, so that a request with no time to wait still opens a connection.
  if (!permanent_failure_) grow(now);
  keep_spare(now);
  refuse_waiters(now);
  if (overflow_since_sweep_.get() > 0) plan(next_sweep_);
}

void caretaker::change(const rules& limits, instant now) {
  rules_ = limits;
  base_.free_.terms.take(limits);
  next_sweep_ = std::min(next_sweep_, now + limits.sweep_interval);
  for (slot* each : slots()) set_retirement(*each);
  refit(now);
  // A base that was never used stays asleep.
  if (limits.min_size > 0 || !slots().empty() || base_.was_asked()) base_.agenda_.visit_now();
}

// Counts the slots anew as within `size`, overflow, or beyond both. The busiest stay.
void caretaker::refit(instant now) {
  std::vector<std::pair<int, slot*>> taken;
  for (slot* each : slots()) {
    const slot_state seen = each->state();
    const bool is_leaving = seen.is_spent() || (!seen.is_open() && !seen.is(phase::opening));
    const int rank =
        (is_leaving ? 4 : 0) + (seen.has(mark::overflow) ? 2 : 0) + (seen.is(phase::free) ? 1 : 0);
    if (!seen.is(phase::vacant)) taken.emplace_back(rank, each);
  }
  std::ranges::sort(taken, {}, &std::pair<int, slot*>::first);
  for (std::size_t i = 0; i < taken.size(); ++i) {
    slot& each = *taken[i].second;
    each.update([&](slot_state seen) {
      return i < limits().size ? seen.without(mark::overflow)
                               : seen.with(mark::overflow).with(mark::cold, seen.is(phase::free));
    });
    if (i >= limits().most()) retire(each, now);
  }
}

void caretaker::retire_all(instant now, const slot* kept) {
  for (slot* each : slots()) {
    if (each == kept) continue;
    if (each->state().is(phase::held) && driver_.is_expendable(*each)) driver_.dismiss(*each);
    retire(*each, now);
  }
  failures_ = 0;
}

void caretaker::retire_by(slot& open, instant time) {
  instant& end = lives_[open.index].ends_by;
  end = std::min(end, time);
  set_retirement(open);
  base_.agenda_.visit_by(time);
}

void caretaker::set_retirement(slot& any) {
  const life& known = lives_[any.index];
  const auto lifetime = std::chrono::duration_cast<duration>(limits().max_lifetime * known.share);
  const bool is_limited = limits().max_lifetime != duration::zero() && known.opened_at != never;
  any.retire_at = std::min(known.ends_by, is_limited ? known.opened_at + lifetime : never);
}

void caretaker::look_after(slot& any, instant now) {
  if (any.state().is_open()) plan(driver_.follow_up(any, now));
  const slot_state seen = any.state();
  if (seen.is(phase::doomed)) start_closing(any, now);
  if (!seen.is_open() || (seen.has(mark::broken) && close_if_free(any, seen, now))) return;

  plan(next_sweep_);
  if (now < any.retire_at) {
    plan(any.retire_at);
  } else {
    retire(any, now);
  }
  if (seen.is(phase::free) && seen.has(mark::overflow)) {
    const instant end = any.changed_at.load(std::memory_order_relaxed) + limits().overflow_linger;
    if (now >= end && !base_.has_waiters() && close_if_free(any, seen, now)) return;
    plan(std::max(end, now + 1ms));
  }
  watch_hold(any, now);
}

// The fast path tells nobody when a hold begins, so warm slots are looked at once per
// hold_warning. One that has stayed free that long goes cold, and an idle base then sleeps.
void caretaker::watch_hold(slot& open, instant now) {
  const duration allowed = limits().hold_warning;
  slot_state seen = open.state();
  if (allowed == duration::zero() || !seen.is_open() || seen.has(mark::cold)) return;

  const instant due = seen.stamp() + allowed + stamp_lag;
  if (now < due) {
    plan(due);
    return;
  }
  if (seen.is(phase::free) && open.replace(seen, seen.with(mark::cold))) return;
  const auto overdue = open.update([&](slot_state hold) -> std::optional<slot_state> {
    if (!hold.is(phase::held) || hold.has(mark::warned)) return std::nullopt;
    if (now <= hold.stamp() + allowed) return std::nullopt;
    return hold.with(mark::warned);
  });
  if (overdue) driver_.warn_long_hold(open, now - overdue->stamp());
  plan(now + allowed);
}

// Closes it now if it is free, and otherwise on its return.
void caretaker::retire(slot& open, instant now) {
  const auto before = open.update([](slot_state seen) -> std::optional<slot_state> {
    if (!seen.is_open() && !seen.is(phase::opening)) return std::nullopt;
    return seen.is(phase::free) ? seen.in(phase::doomed) : seen.with(mark::retiring);
  });
  if (before && before->is(phase::free)) {
    open.changed_at.store(now, std::memory_order_relaxed);
    start_closing(open, now);
  }
}

bool caretaker::close_if_free(slot& open, slot_state seen, instant now) {
  if (!seen.is(phase::free) || !open.replace(seen, seen.in(phase::doomed))) return false;
  open.changed_at.store(now, std::memory_order_relaxed);
  start_closing(open, now);
  return true;
}

void caretaker::start_closing(slot& doomed, instant now) {
  const slot_state seen = *doomed.update([](slot_state old) { return old.in(phase::closing); });
  closed_.add(1);
  if (is_unfit(doomed, seen, now)) evicted_.add(1);
  if (seen.has(mark::broken)) note_breakage();
  driver_.close(doomed);
}

void caretaker::sweep(instant now) {
  const duration interval = limits().sweep_interval;
  next_sweep_ += ((now - next_sweep_) / interval + 1) * interval;

  const auto is_pooled = [](slot_state seen) {
    return seen.is_open() && !seen.has(mark::overflow);
  };
  auto kept = static_cast<std::size_t>(std::ranges::count_if(slots(), is_pooled, &slot::state));
  const duration allowed = limits().idle_timeout;
  for (slot* each : slots()) {
    const slot_state seen = each->state();
    const bool idle = allowed == duration::zero() || seen.stamp() + allowed <= now;
    if (idle && is_pooled(seen) && kept > limits().min_size && close_if_free(*each, seen, now)) {
      --kept;
      if (!is_unfit(*each, each->state(), now)) evicted_.add(1);  // Otherwise it has been counted.
    }
  }
  if (const std::uint64_t count = overflow_since_sweep_.get(); count > 0) {
    overflow_since_sweep_.set(0);
    driver_.warn_overflow(count);
  }
}

void caretaker::wind_down(instant now) {
  finished_ = in_each_lane(now, [&](lane& queue) {
    const refusal reason = queue.empty() ? nullptr : base_.host_.refuse_closed();
    while (waiter* oldest = queue.pop_oldest()) oldest->refuse(reason);
  });
  std::ignore = account_.take(0, now);
  // With no time to cut off, the base may open again, and so can have no orphans.
  const bool is_final = cut_off_at_ != never;
  if (!is_final) retire_all(now);
  for (slot* each : slots()) {
    retire(*each, now);
    const auto owned = [](slot_state seen) { return seen.is_open() && !seen.has(mark::orphaned); };
    if (is_final && owned(each->state()) && (now >= cut_off_at_ || driver_.is_expendable(*each))) {
      driver_.cut_off(*each);
      each->update([&](slot_state seen) { return seen.with(mark::orphaned, owned(seen)); });
    }
    const slot_state seen = each->state();
    if (seen.is(phase::doomed)) start_closing(*each, now);
    if (!seen.is(phase::vacant) && !seen.has(mark::orphaned)) finished_ = false;
  }
  if (!finished_ && now < cut_off_at_) plan(cut_off_at_);
}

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

template <std::invocable<lane&> Job>
bool caretaker::in_each_lane(instant now, Job job) {
  bool complete = true;
  base_.for_each_lane(base_.made_.load(), [&](lane& queue) {
    // A turn is short, unless its thread was preempted.
    for (int attempt = 0; attempt < 16; ++attempt) {
      if (queue.turn.try_run([&] { job(queue); })) return;
    }
    complete = false;
  });
  if (!complete) plan(now + 1ms);
  return complete;
}

void caretaker::refuse_waiters(instant now) {
  const refusal permanent = std::exchange(permanent_failure_, nullptr);
  // Where connections still work they serve the queue, and a failure costs one waiter only.
  const bool hopeless = permanent && std::ranges::none_of(slots(), [](slot* each) {
                          return each->state().is_open();
                        });
  const lane* unlucky = permanent ? base_.oldest_lane(base_.occupied_.load()) : nullptr;
  if (permanent) plan(now);  // Growth was put off.

  refusal late;
  in_each_lane(now, [&](lane& queue) {
    for (bool next = hopeless || &queue == unlucky; next && !queue.empty(); next = hopeless) {
      queue.pop_oldest()->refuse(permanent);
    }
    while (waiter* expired = queue.pop_expired(now)) {
      if (!late) late = driver_.refuse_late();
      if (!expired->has_fallback()) timeouts_.add(1);
      expired->refuse(late);
    }
    plan(queue.next_deadline());
  });
}

void caretaker::opened(slot& opening, instant now) {
  --opening_;
  failures_ = 0;
  probe_end_ = {};
  created_.add(1);
  if (opening.state().has(mark::overflow)) {
    overflow_since_sweep_.add(1);
    overflow_total_.add(1);
  }
  lives_[opening.index].opened_at = now;
  lives_[opening.index].share = 1 - (jitter() / 10);
  set_retirement(opening);
  opening.trusted_until.store(now + stamp_lag, std::memory_order_relaxed);
  opening.changed_at.store(now, std::memory_order_relaxed);
  opening.update([&](slot_state seen) { return seen.in(phase::tending).stamped(now); });
  base_.offer(opening, now);
  base_.agenda_.visit_now();
}

void caretaker::open_failed(slot& opening, refusal permanent, instant now) {
  --opening_;
  errors_.add(1);
  ++failures_;
  last_attempt_ = now;
  retry_jitter_ = jitter();
  // It was begun on terms that no longer hold, as with a password that has been replaced.
  if (opening.state().has(mark::retiring)) permanent = nullptr;
  if (permanent) probe_end_ = {};
  if (permanent && !base_.is_closed()) permanent_failure_ = std::move(permanent);
  closed(opening);
}

void caretaker::pinged(slot& tending, instant now) {
  if (!tending.state().has(mark::broken)) validated_.add(1);
  tending.trusted_until.store(now + std::max(limits().ping_after, stamp_lag),
                              std::memory_order_relaxed);
  tending.update([](slot_state seen) { return seen.without(mark::suspect); });
  base_.offer(tending, now);
  base_.agenda_.visit_now();
}

void caretaker::closed(slot& closing) {
  closing.update([](slot_state) { return vacant_state(); });
  account_.release();
  base_.agenda_.visit_now();
}

void caretaker::replaced(slot& owned) {
  owned.update([](slot_state seen) { return seen.without(mark::broken); });
  closed_.add(1);
  created_.add(1);
  evicted_.add(1);
  note_breakage();
}

// What broke one connection may have broken the others, so the free ones get a ping.
void caretaker::note_breakage() {
  errors_.add(1);
  for (slot* each : slots()) {
    each->update([](slot_state seen) { return seen.with(mark::suspect, seen.is(phase::free)); });
  }
}

void caretaker::probe_until(instant end) {
  probe_end_ = end;
  base_.agenda_.visit_now();
}

void caretaker::cut_off_at(instant deadline) {
  cut_off_at_ = std::min(cut_off_at_, deadline);
  permanent_failure_ = nullptr;  // It keeps the base alive.
  base_.agenda_.visit_now();
}

base_stats caretaker::stats() const noexcept {
  base_stats figures{.limit = base_.free_.terms.size.get(),
                     .waiting = base_.waiting(),
                     .overflow_since_sweep = overflow_since_sweep_.get(),
                     .overflow_total = overflow_total_.get(),
                     .peak = base_.free_.peak(),
                     .created = created_.get(),
                     .closed = closed_.get(),
                     .validated = validated_.get(),
                     .evicted = evicted_.get(),
                     .timeouts = timeouts_.get(),
                     .errors = errors_.get()};
  for (const slot* each : slots()) {
    const slot_state seen = each->state();
    if (!seen.is_open() || seen.has(mark::orphaned)) continue;
    if (seen.has(mark::overflow)) {
      ++figures.overflow_now;
    } else {
      ++(seen.is(phase::held) ? figures.in_use : figures.idle);
    }
  }
  figures.open = figures.in_use + figures.idle;
  return figures;
}

}  // namespace copool::detail
