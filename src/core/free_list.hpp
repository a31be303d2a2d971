#pragma once

#include "core/agenda.hpp"
#include "core/atomic.hpp"
#include "core/rules.hpp"
#include "core/slot.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace copool::detail {

// A base's slots. A thread claims one with a CAS on that slot alone, starting at the one it
// returned last, so threads that don't run short share no cache line that anyone writes.
class free_list {
 public:
  free_list(const rules& limits, agenda& visits) noexcept;

  lending_rules terms;

  // The fast path: the slot that this thread returned last, if it is free and fresh.
  [[nodiscard]] slot* try_claim_last(instant now) noexcept {
    const hint& last = last_returned[serial_ % hint_count];
    return last.list == serial_ && try_claim(*last.returned, now) ? last.returned : nullptr;
  }

  // The fast path back. Once it succeeds, nothing of the base is touched, since it may be gone.
  [[nodiscard]] static bool try_put_back(slot& held) noexcept {
    hint& last = last_returned[held.list % hint_count];
    if (last.returned != &held || last.list != held.list)
      last = {.list = held.list, .returned = &held};
    slot_state seen = held.state();
    return seen.is_unmarked(phase::held) && held.replace(seen, seen.in(phase::free));
  }

  // Any slot that the fast path could have claimed, as `held`.
  [[nodiscard]] slot* claim_unmarked(instant now) const noexcept;
  // Any free slot that needs no ping, as `tending`. Warm slots come first and overflow last.
  [[nodiscard]] slot* take(instant now) noexcept;
  // Starts a hold of a slot that the caller owns.
  void hand_out(slot& owned, instant now, bool watched) noexcept;

  // Whether it can be handed out without a ping.
  [[nodiscard]] bool is_fresh(const slot& candidate, slot_state state, instant now) const noexcept {
    return !state.has(mark::suspect) && !state.has(mark::broken) &&
           (used_lately(state, now) ||
            now < candidate.trusted_until.load(std::memory_order_relaxed));
  }

  [[nodiscard]] std::span<slot* const> slots() const noexcept {
    // Sequentially consistent: pairs with add(), and publishes the table and its slots. The count
    // is read first and written last, so the table is at least that long.
    const std::size_t count = count_.load();
    return {table_.load(), count};
  }

  // The caretaker's alone.
  slot& add(std::unique_ptr<slot> vacant);

  [[nodiscard]] std::size_t peak() const noexcept { return peak_.load(std::memory_order_relaxed); }

 private:
  // The slot may be followed only by the list with that serial number, which is never reused.
  struct hint {
    std::uint64_t list;
    slot* returned;
  };

  // Bases that share an entry only lose the hint.
  static constexpr std::size_t hint_count = 128;
  static constinit inline thread_local std::array<hint, hint_count> last_returned{};

  [[nodiscard]] bool used_lately(slot_state state, instant now) const noexcept {
    return std::max(now - state.stamp(), duration::zero()) < terms.ping_after.get();
  }

  [[nodiscard]] bool try_claim(slot& candidate, instant now) const noexcept {
    slot_state seen = candidate.state();
    return seen.is_unmarked(phase::free) && used_lately(seen, now) &&
           candidate.replace(seen, slot_state{}.in(phase::held).stamped(now));
  }

  void note_warmed(instant now) noexcept;

  atomic<slot**> table_{nullptr};
  atomic<std::size_t> count_{0};
  const std::uint64_t serial_;
  agenda& agenda_;
  atomic<std::size_t> peak_{0};
  std::vector<std::unique_ptr<slot>> owned_;
  // Outgrown tables stay, since readers may be in them. Each is half the size of the next.
  std::vector<std::vector<slot*>> tables_;
};

}  // namespace copool::detail
