#include "core/lender.hpp"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

namespace copool::detail {
namespace {

// Moving a connection to another thread costs far more than a hand-off, so strict order would cap
// throughput. A waiter on this thread may pass older ones by this much at most.
constexpr duration most_overtaking = std::chrono::milliseconds{50};

// It may pass those of a thread that has fewer connections only if it has waited half as long.
instant latest_fair_arrival(instant oldest, instant now) noexcept {
  return oldest +
         std::clamp<duration>((now - oldest) / 2, std::chrono::milliseconds{1}, most_overtaking);
}

// This thread's lane, as a bit; 0 until it first waits.
constinit thread_local std::uint64_t own_bit = 0;

void move_home(slot& owned, lane* home) noexcept {
  if (owned.home == home) return;
  if (owned.home != nullptr) owned.home->add_share(-1);
  if (home != nullptr) home->add_share(1);
  owned.home = home;
}

// What `place` points to, made by whichever thread gets there first.
template <class T>
T& fill_once(atomic<T*>& place, auto&&... arguments) {
  T* present = place.load();
  if (present != nullptr) return *present;
  auto made = std::make_unique<T>(arguments...);
  return place.compare_exchange_strong(present, made.get()) ? *made.release() : *present;
}

// Returns whether it is free.
bool watch(slot& any) noexcept {
  bool is_free = false;
  any.update([&](slot_state seen) {
    is_free = seen.is(phase::free);
    return seen.with(mark::watched);
  });
  return is_free;
}

}  // namespace

lender::lender(const rules& limits, hooks host)
    : free_{limits, agenda_}, host_{std::move(host)}, agenda_{host_.wake_caretaker} {}

lender::~lender() {
  for_each_lane(made_.load(), [](const lane& each) { delete &each; });
  delete lanes_.load(std::memory_order_relaxed);
}

slot* lender::claim_any(instant now) noexcept {
  // Newcomers don't overtake waiters, who are about to be given whatever is free.
  if (has_waiters()) return nullptr;
  if (slot* claimed = free_.claim_unmarked(now)) return claimed;
  slot* taken = free_.take(now);
  if (taken != nullptr) hand_out(*taken, now, false);
  return taken;
}

void lender::hand_out(slot& owned, instant now, bool watched) noexcept {
  const bool was_tending = owned.state().is(phase::tending);
  free_.hand_out(owned, now, watched);
  // The caretaker may have counted on this slot for another waiter, and opened nothing for it.
  if (was_tending && has_waiters() && !exhausted_.load()) agenda_.visit_now();
}

void lender::offer(slot& owned, instant now) noexcept {
  for (slot* next = &owned; next != nullptr;) {
    slot& current = *next;
    const slot_state seen = current.state();
    // A cold one has yet to serve the waiter that it was opened or pinged for.
    if (seen.is_spent() || (owes_one() && !seen.has(mark::cold) && owes_.exchange(false))) {
      discard(current, now);
      return;
    }
    if (lane* queue = free_.is_fresh(current, seen, now) ? choose_lane(current, now) : nullptr) {
      queue->turn.run([this, queue, &current, now] { pass_on(*queue, current, now); });
      return;
    }
    if (!try_free(current, seen, now)) continue;
    if (!has_waiters()) return;
    watch(current);
    next = free_.take(now);
  }
  agenda_.visit_now();  // It may need a ping.
}

bool lender::try_free(slot& owned, slot_state seen, instant now) noexcept {
  const bool overflow = seen.has(mark::overflow);
  move_home(owned, nullptr);
  owned.changed_at.store(now, std::memory_order_relaxed);
  const slot_state freed =
      seen.in(phase::free).without(mark::watched).without(mark::warned).with(mark::cold, overflow);
  if (!owned.replace(seen, freed)) return false;
  if (overflow) agenda_.visit_by(now + free_.terms.overflow_linger.get());
  return true;
}

void lender::pass_on(lane& queue, slot& owned, instant now) noexcept {
  waiter* oldest = queue.pop_oldest();
  if (oldest == nullptr) {
    offer(owned, now);
    return;
  }
  move_home(owned, &queue);
  hand_out(owned, now, true);
  oldest->grant(owned);
}

lane* lender::oldest_lane(std::uint64_t occupied) const noexcept {
  lane* oldest = nullptr;
  for_each_lane(occupied, [&](lane& each) {
    if (oldest == nullptr || each.oldest_arrival() < oldest->oldest_arrival()) oldest = &each;
  });
  return oldest;
}

lane* lender::choose_lane(slot& owned, instant now) const noexcept {
  const std::uint64_t occupied = occupied_.load();
  lane* chosen = oldest_lane(occupied);
  if ((occupied & own_bit) == 0 || occupied == own_bit) return chosen;

  const instant latest = latest_fair_arrival(chosen->oldest_arrival(), now);
  for_each_lane(own_bit, [&](lane& own) {
    move_home(owned, &own);
    const bool is_poorer = chosen->share() < own.share();
    if (own.oldest_arrival() <= (is_poorer ? latest : chosen->oldest_arrival() + most_overtaking))
      chosen = &own;
  });
  // Among lanes that are level, spread the slots, or one thread would get them all in turn.
  for_each_lane(occupied & ~own_bit, [&](lane& other) {
    if (other.share() + 1 < chosen->share() && other.oldest_arrival() <= latest) chosen = &other;
  });
  return chosen;
}

void lender::set_aside(slot& owned, instant now) noexcept {
  owned.changed_at.store(now, std::memory_order_relaxed);
  owned.update([](slot_state seen) { return seen.in(phase::tending).with(mark::cold); });
}

void lender::discard(slot& owned, instant now) noexcept {
  move_home(owned, nullptr);
  owned.changed_at.store(now, std::memory_order_relaxed);
  bool orphaned = false;
  owned.update([&](slot_state seen) {
    orphaned = seen.has(mark::orphaned);
    return seen.in(orphaned ? phase::vacant : phase::doomed);
  });
  if (orphaned) {
    host_.dispose(owned);
  } else {
    agenda_.visit_now();
  }
}

void lender::report_broken(slot& any) noexcept {
  const auto before = any.update([](slot_state seen) { return seen.with(mark::broken); });
  if (before && !before->has(mark::broken)) agenda_.visit_now();
}

lane& lender::own_lane() {
  if (own_bit == 0) {
    static std::atomic<std::size_t> threads{0};
    own_bit = std::uint64_t{1} << (threads.fetch_add(1, std::memory_order_relaxed) % lane_count);
  }
  // Sequentially consistent: the CASes publish what they add, and made_ shows the lane to the
  // caretaker before this thread reads the agenda.
  const auto place = static_cast<std::size_t>(std::countr_zero(own_bit));
  if ((made_.load() & own_bit) == 0) {
    fill_once(fill_once(lanes_)[place], occupied_, own_bit);
    made_.fetch_or(own_bit);
  }
  return *(*lanes_.load())[place].load();
}

void lender::enqueue(waiter& newcomer, instant now, instant deadline) {
  lane& queue = own_lane();
  newcomer.lane_ = &queue;
  newcomer.arrived_ = now;
  queue.turn.run([this, &queue, &newcomer, deadline] { admit(queue, newcomer, deadline); });
}

// The caretaker clears the agenda and exhausted_ before it takes its turn in each lane. So either
// it finds this waiter, or this finds them cleared.
void lender::admit(lane& queue, waiter& newcomer, instant deadline) noexcept {
  if (is_closed()) {
    newcomer.refuse(host_.refuse_closed());
    return;
  }
  const instant now = newcomer.arrived_;
  const bool first = queue.empty();
  queue.push(newcomer, deadline);

  bool any_free = false;
  if (first) {
    for (slot* each : free_.slots()) any_free = watch(*each) || any_free;
  }
  if (slot* taken = any_free ? free_.take(now) : nullptr) {
    pass_on(queue, *taken, now);
    return;
  }
  agenda_.visit_by(any_free || !exhausted_.load() ? instant{} : deadline);
}

void lender::abandon_waiters_on(const void* loop) noexcept {
  for_each_lane(made_.load(), [&](lane& each) {
    std::vector<waiter*> removed;
    while (!each.turn.try_run([&] { removed = each.remove_those_on(loop); }))
      std::this_thread::yield();
    for (waiter* lost : removed) lost->abandon();
  });
}

void lender::request_spare() noexcept {
  const auto wanted = [&] {
    std::size_t taken = 0;
    for (const slot* each : free_.slots()) {
      const slot_state seen = each->state();
      if (seen.is(phase::vacant) || seen.has(mark::overflow)) continue;
      if (seen.is(phase::free)) return true;
      ++taken;
    }
    return taken < free_.terms.size.get();
  };
  if (!spare_was_wanted_.get()) spare_was_wanted_.set(true);
  // Sequentially consistent: a change to the base, in the sense of agenda.hpp.
  if (!spare_wanted_.load() && wanted() && !spare_wanted_.exchange(true)) agenda_.visit_now();
}

void lender::note_miss(instant now) noexcept {
  if (missed_at_.get() < now) missed_at_.set(now);
  request_spare();
}

void lender::close() noexcept {
  closed_.store(true);
  agenda_.visit_now();
}

void lender::reopen() noexcept {
  closed_.store(false);
  agenda_.visit_now();
}

void lender::ask_one_back() noexcept {
  owes_.store(true);
  for (slot* each : free_.slots()) watch(*each);
}

std::size_t lender::waiting() const noexcept {
  std::size_t total = 0;
  for_each_lane(made_.load(), [&](const lane& each) { total += each.size(); });
  return total;
}

}  // namespace copool::detail
