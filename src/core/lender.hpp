#pragma once

#include "core/agenda.hpp"
#include "core/atomic.hpp"
#include "core/free_list.hpp"
#include "core/lane.hpp"
#include "core/rules.hpp"
#include "core/waiter.hpp"

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <functional>

namespace copool::detail {

// The side of a base that requests use, from any thread and without waiting for one another: it
// lends free slots, queues waiters, and passes returned slots on to them.
//
// No wake-up is lost, by this handshake of sequentially consistent operations:
// - A lane's first waiter sets the lane's bit in occupied_, then marks every slot `watched`, and
//   takes any that it finds free.
// - The fast path back fails on a marked slot. The slow path frees a slot, which clears the mark,
//   and then reads occupied_.
// So either the waiter sees the free slot, or the returner sees the waiter.
class lender {
 public:
  struct hooks {
    std::function<void()> wake_caretaker;
    std::function<void(slot&)> dispose;  // Of an orphaned slot.
    std::function<refusal()> refuse_closed;
  };

  lender(const rules& limits, hooks host);
  lender(const lender&) = delete;
  lender& operator=(const lender&) = delete;
  ~lender();

  // A free slot that needs no ping, or null.
  [[nodiscard, gnu::always_inline]] slot* try_claim(instant now) noexcept {
    if (is_closed()) [[unlikely]]
      return nullptr;
    slot* last = free_.try_claim_last(now);
    return last != nullptr ? last : claim_any(now);
  }
  // If this fails, the caller still holds the slot, and must offer() it.
  [[nodiscard]] static bool try_put_back(slot& held) noexcept {
    return free_list::try_put_back(held);
  }

  // These four take a slot that the caller owns. The base must stay alive during the call.

  // Gives it to the oldest waiter, or else frees it.
  void offer(slot& owned, instant now) noexcept;
  // Ends its hold while the caller keeps it, to offer or discard it later.
  void set_aside(slot& owned, instant now) noexcept;
  void discard(slot& owned, instant now) noexcept;
  // Records that the server has just answered on it.
  void vouch_for(slot& owned, instant now) const noexcept {
    owned.trusted_until.store(now + free_.terms.ping_after.get(), std::memory_order_relaxed);
  }

  // Keeps it from being lent again, whoever owns it.
  void report_broken(slot& any) noexcept;

  // `now` orders the waiter among all others, so it should be precise.
  void enqueue(waiter& newcomer, instant now, instant deadline);
  // Refuses it with no reason if it is still queued. Calls `done` once it no longer needs it.
  template <std::invocable Done>
  static void withdraw(waiter& queued, Done done) noexcept {
    queued.lane_->turn.run([&queued, done]() mutable {
      if (queued.lane_->remove(queued)) queued.refuse(nullptr);
      done();
    });
  }
  // Waits for its turn in each lane, so it is not for request threads.
  void abandon_waiters_on(const void* loop) noexcept;

  // Asks for one connection within `size` to be made ready, though nobody waits for it.
  void request_spare() noexcept;
  // The same, for a caller who can't wait and will be back: the spare is then kept pinged.
  void note_miss(instant now) noexcept;
  // From now on nothing is lent, and the caretaker refuses the waiters.
  void close() noexcept;
  // Only if the caretaker has been given no time to cut slots off.
  void reopen() noexcept;

  // Has the next slot that comes back from a holder closed, since another base needs its place.
  void ask_one_back() noexcept;
  void forgive() noexcept { owes_.store(false); }
  [[nodiscard]] bool owes_one() const noexcept { return owes_.load(); }

  [[nodiscard]] bool is_closed() const noexcept { return closed_.load(); }
  [[nodiscard]] bool has_waiters() const noexcept { return occupied_.load() != 0; }
  [[nodiscard]] std::size_t waiting() const noexcept;
  // Whether any request has come.
  [[nodiscard]] bool was_asked() const noexcept {
    return made_.load() != 0 || free_.peak() > 0 || spare_was_wanted_.get();
  }
  [[nodiscard]] const free_list& list() const noexcept { return free_; }
  [[nodiscard]] agenda& visits() noexcept { return agenda_; }

 private:
  friend class caretaker;

  // Threads beyond this share lanes, which costs only speed.
  static constexpr std::size_t lane_count = 64;
  using lane_table = std::array<atomic<lane*>, lane_count>;

  template <std::invocable<lane&> Visit>
  void for_each_lane(std::uint64_t bits, Visit visit) const {
    for (; bits != 0; bits &= bits - 1) {
      // Acquire: pairs with the CASes in own_lane(); receives the table and the lane.
      const lane_table& table = *lanes_.load(std::memory_order_acquire);
      visit(
          *table[static_cast<std::size_t>(std::countr_zero(bits))].load(std::memory_order_acquire));
    }
  }

  [[nodiscard]] slot* claim_any(instant now) noexcept;
  [[nodiscard]] lane& own_lane();
  [[nodiscard]] lane* choose_lane(slot& owned, instant now) const noexcept;
  [[nodiscard]] lane* oldest_lane(std::uint64_t occupied) const noexcept;
  [[nodiscard]] bool try_free(slot& owned, slot_state seen, instant now) noexcept;
  void hand_out(slot& owned, instant now, bool watched) noexcept;
  void admit(lane& queue, waiter& newcomer, instant deadline) noexcept;
  void pass_on(lane& queue, slot& owned, instant now) noexcept;

  // Read by every request and written seldom.
  free_list free_;
  // Sequentially consistent: close() sets it and then wakes the caretaker, which empties the lanes.
  atomic<bool> closed_{false};
  const hooks host_;

  alignas(cache_line) atomic<std::uint64_t> occupied_{0};  // A bit for each lane with waiters.
  // Set by the caretaker when it can do nothing for one more waiter, which then needn't wake it.
  atomic<bool> exhausted_{false};
  atomic<bool> spare_wanted_{false};
  live<bool> spare_was_wanted_;
  live<instant> missed_at_;  // Zero: never.
  // Sequentially consistent: set before the slots are marked, which sends their returns to offer().
  atomic<bool> owes_{false};
  agenda agenda_;
  atomic<std::uint64_t> made_{0};       // A bit for each lane that exists.
  atomic<lane_table*> lanes_{nullptr};  // Null until the first waiter.
};

}  // namespace copool::detail
