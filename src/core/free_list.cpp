#include "core/free_list.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

std::uint64_t next_serial() noexcept {
  static std::atomic<std::uint64_t> serial{1};
  return serial.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

free_list::free_list(const rules& limits, agenda& visits) noexcept
    : terms{limits}, serial_{next_serial()}, agenda_{visits} {}

slot* free_list::claim_unmarked(instant now) const noexcept {
  for (slot* candidate : slots()) {
    if (try_claim(*candidate, now)) return candidate;
  }
  return nullptr;
}

slot* free_list::take(instant now) noexcept {
  const auto rank = [](slot_state seen) {
    return seen.has(mark::overflow) ? 2 : static_cast<int>(seen.has(mark::cold));
  };
  bool passed_over = true;
  for (int worst = 0; std::exchange(passed_over, false); ++worst) {
    for (slot* candidate : slots()) {
      const auto taken = candidate->update([&](slot_state seen) -> std::optional<slot_state> {
        if (!seen.is(phase::free) || !is_fresh(*candidate, seen, now)) return std::nullopt;
        passed_over = passed_over || rank(seen) > worst;
        if (rank(seen) > worst) return std::nullopt;
        candidate->changed_at.store(now, std::memory_order_relaxed);
        return seen.in(phase::tending);
      });
      if (taken) return candidate;
    }
  }
  return nullptr;
}

void free_list::hand_out(slot& owned, instant now, bool watched) noexcept {
  const bool overflow_serves_one =
      terms.size.get() == 0 || terms.overflow_linger.get() == duration::zero();
  bool was_cold = false;
  owned.update([&](slot_state seen) {
    was_cold = seen.has(mark::cold);
    return seen.in(phase::held)
        .stamped(now)
        .without(mark::cold)
        .without(mark::warned)
        .with(mark::watched, watched)
        .with(mark::retiring, overflow_serves_one && seen.has(mark::overflow));
  });
  // A ping vouches for one hand-out only.
  owned.trusted_until.store(instant{}, std::memory_order_relaxed);
  if (was_cold) note_warmed(now);
}

// The fast path takes warm slots alone, so the peak can be kept here, as the most slots that were
// ever warm at once. Those that are free, as when due for a ping, go cold so as not to count.
void free_list::note_warmed(instant now) noexcept {
  std::size_t warm = 0;
  for (slot* each : slots()) {
    const slot_state before =
        *each->update([](slot_state seen) { return seen.with(mark::cold, seen.is(phase::free)); });
    if (before.is_open() && !before.is(phase::free) && !before.has(mark::cold)) ++warm;
  }
  std::size_t highest = peak();
  while (highest < warm && !peak_.compare_exchange_weak(highest, warm, std::memory_order_relaxed)) {
  }
  const duration allowed = terms.hold_warning.get();
  if (allowed > duration::zero()) agenda_.visit_by(now + allowed);
}

slot& free_list::add(std::unique_ptr<slot> vacant) {
  const std::size_t index = owned_.size();
  if (tables_.empty() || tables_.back().size() == index) {
    std::vector<slot*> larger(std::max<std::size_t>(8, 2 * index));
    std::ranges::copy(slots(), larger.begin());
    tables_.push_back(std::move(larger));
  }
  slot& added = *owned_.emplace_back(std::move(vacant));
  added.list = serial_;
  tables_.back()[index] = &added;
  // Sequentially consistent: pairs with slots().
  table_.store(tables_.back().data());
  count_.store(index + 1);
  return added;
}

}  // namespace copool::detail
