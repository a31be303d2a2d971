#pragma once

#include "core/atomic.hpp"

#include <cstdint>

namespace copool::detail {

// Decides who may touch a connection now, and never makes anyone wait. Holding its slot isn't
// enough: the pool finishes clean-ups and cancellations behind the holder's back, and tickets
// outlive leases. Whoever is inside acts on what others have asked for meanwhile, before leaving.
//
// Every operation is sequentially consistent: leaving publishes the connection to the next to
// enter.
class gate {
 public:
  enum class entry : unsigned char {
    entered,
    detached,  // That lease has ended.
    busy,      // Another operation is inside.
    borrowed,  // The pool is inside, and will leave soon.
  };

  // What the one inside has been asked to do.
  class notes {
   public:
    [[nodiscard]] bool lease_ended() const noexcept { return (bits_ & ended) != 0; }

   private:
    friend gate;
    explicit notes(std::uint64_t bits) noexcept : bits_{bits} {}
    std::uint64_t bits_;
  };

  [[nodiscard]] std::uint64_t lease() const noexcept { return word_.load() / next_lease; }
  [[nodiscard]] bool has_operation() const noexcept { return (word_.load() & operating) != 0; }

  [[nodiscard]] entry enter(std::uint64_t lease_number) noexcept {
    std::uint64_t seen = lease_number * next_lease;
    if (word_.compare_exchange_strong(seen, seen | operating)) return entry::entered;
    if (seen / next_lease != lease_number) return entry::detached;
    return (seen & operating) != 0 ? entry::busy : entry::borrowed;
  }

  // Each of the next three returns whether the caller is now inside, for the pool.
  [[nodiscard]] bool borrow() noexcept { return enter_or_note(0, 0); }
  // Otherwise whoever is inside takes another look at the connection.
  [[nodiscard]] bool knock() noexcept { return enter_or_note(knocked, 0); }
  // Refuses the lease's tickets from now on. `before_note` runs first if someone is inside.
  template <class Prepare>
  [[nodiscard]] bool end_lease(Prepare before_note) noexcept {
    std::uint64_t seen = word_.load() & ~(next_lease - 1);
    if (word_.compare_exchange_strong(seen, (seen + next_lease) | ended | borrowing)) return true;
    before_note();
    return enter_or_note(ended, next_lease);
  }

  // The rest is for the one inside.

  // An operation leaves the pool inside in its place.
  void hand_to_pool() noexcept {
    if (has_operation()) word_.fetch_xor(operating | borrowing);
  }
  [[nodiscard]] notes read_notes() noexcept {
    const std::uint64_t seen = word_.load();
    return notes{(seen & knocked) != 0 ? word_.fetch_and(~knocked) & ~knocked : seen};
  }
  // Fails if there is news since `seen`.
  [[nodiscard]] bool try_leave(notes seen) noexcept {
    return word_.compare_exchange_strong(seen.bits_, seen.bits_ & ~(next_lease - 1));
  }

 private:
  static constexpr std::uint64_t operating = 1;
  static constexpr std::uint64_t borrowing = 2;
  static constexpr std::uint64_t ended = 4;
  static constexpr std::uint64_t knocked = 8;
  static constexpr std::uint64_t next_lease = 16;

  bool enter_or_note(std::uint64_t note, std::uint64_t step) noexcept {
    for (std::uint64_t seen = word_.load();;) {
      const bool vacant = (seen & (operating | borrowing)) == 0;
      const std::uint64_t next = (seen + step) | (vacant ? borrowing | (note & ended) : note);
      if (word_.compare_exchange_weak(seen, next)) return vacant;
    }
  }

  // The pool is inside for as long as there is no connection.
  atomic<std::uint64_t> word_{borrowing};
};

}  // namespace copool::detail
