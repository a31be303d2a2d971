#include "core/caretaker.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// How far the clock that stamps hand-outs may lag.
constexpr duration stamp_lag = 10ms;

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
