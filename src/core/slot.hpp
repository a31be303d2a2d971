#pragma once

#include "core/atomic.hpp"
#include "core/time.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace copool::detail {

// Whoever moves a slot into a phase other than `free` owns it until they move it on.
enum class phase : std::uint8_t {
  vacant,  // No connection. The caretaker owns this phase and the next.
  opening,
  free,     // Anyone may take it.
  held,     // By a lease.
  tending,  // Being pinged, cleaned or passed on.
  doomed,   // Waiting for the caretaker, which owns this phase and the next.
  closing,
};

// Any mark keeps a slot off the fast path.
enum class mark : std::uint16_t {
  watched = 1U << 3U,   // There may be waiters, so its return must look for them.
  cold = 1U << 4U,      // Its next hand-out may raise the peak, and starts the long-hold watch.
  suspect = 1U << 5U,   // Due for a ping, however recently it was used.
  retiring = 1U << 6U,  // To be closed rather than lent again.
  warned = 1U << 7U,    // This hold has raised long_hold.
  orphaned = 1U << 8U,  // The caretaker is gone, so the owner must dispose of it.
  overflow = 1U << 9U,  // Beyond `size`.
  broken = 1U << 10U,   // Dead, or in a state that can't be trusted.
};

// Phase, marks and the time of the last hand-out, in one word so that one CAS changes them all.
class slot_state {
 public:
  constexpr slot_state() = default;

  [[nodiscard]] constexpr bool is(phase value) const noexcept { return current() == value; }
  [[nodiscard]] constexpr bool is_unmarked(phase value) const noexcept {
    return (bits_ & ~stamp_mask) == static_cast<std::uint64_t>(value);
  }
  [[nodiscard]] constexpr bool has(mark value) const noexcept {
    return (bits_ & static_cast<std::uint64_t>(value)) != 0;
  }
  [[nodiscard]] constexpr phase current() const noexcept {
    return static_cast<phase>(bits_ & phase_mask);
  }
  [[nodiscard]] constexpr bool is_open() const noexcept {
    return is(phase::free) || is(phase::held) || is(phase::tending);
  }
  // Whether its owner must discard it rather than pass it on.
  [[nodiscard]] constexpr bool is_spent() const noexcept {
    return has(mark::retiring) || has(mark::broken);
  }
  [[nodiscard]] constexpr instant stamp() const noexcept {
    return instant{duration{static_cast<duration::rep>(bits_ & stamp_mask)}};
  }

  [[nodiscard]] constexpr slot_state in(phase value) const noexcept {
    return slot_state{(bits_ & ~phase_mask) | static_cast<std::uint64_t>(value)};
  }
  [[nodiscard]] constexpr slot_state with(mark value, bool wanted = true) const noexcept {
    return slot_state{wanted ? bits_ | static_cast<std::uint64_t>(value) : bits_};
  }
  [[nodiscard]] constexpr slot_state without(mark value) const noexcept {
    return slot_state{bits_ & ~static_cast<std::uint64_t>(value)};
  }
  [[nodiscard]] constexpr slot_state stamped(instant now) const noexcept {
    const auto time = static_cast<std::uint64_t>(now.time_since_epoch().count());
    return slot_state{(bits_ & ~stamp_mask) | (time & stamp_mask)};
  }

  constexpr bool operator==(const slot_state&) const = default;

 private:
  friend class slot;

  static constexpr std::uint64_t phase_mask = 7;
  static constexpr std::uint64_t stamp_mask = ~std::uint64_t{0xFFFF};

  constexpr explicit slot_state(std::uint64_t bits) noexcept : bits_{bits} {}

  std::uint64_t bits_ = 0;
};

class lane;

// The place of one connection in a base. It lives as long as the base, and its users derive from
// it.
class alignas(cache_line) slot {
 public:
  explicit slot(std::uint32_t position) noexcept : index{position} {}
  slot(const slot&) = delete;
  slot& operator=(const slot&) = delete;
  virtual ~slot() = default;

  // Every access to the state is sequentially consistent. A change publishes the connection to
  // the next owner, and the total order carries the handshake described in lender.hpp.
  [[nodiscard]] slot_state state() const noexcept { return slot_state{state_.load()}; }
  [[nodiscard]] bool replace(slot_state& seen, slot_state next) noexcept {
    return state_.compare_exchange_strong(seen.bits_, next.bits_);
  }

  // Applies `change` atomically, unless it declines. Returns the state that it replaced.
  template <std::invocable<slot_state> Change>
  std::optional<slot_state> update(Change change) noexcept {
    for (slot_state seen = state();;) {
      const std::optional<slot_state> next = change(seen);
      if (!next) return std::nullopt;
      if (*next == seen || replace(seen, *next)) return seen;
    }
  }

  // Advisory times, read by anyone and ordered by the state.
  atomic<instant> trusted_until{};  // Needs no ping before then.
  atomic<instant> changed_at{};  // When it last became free, tending or doomed off the fast path.

  instant retire_at = never;  // The caretaker's.
  lane* home = nullptr;       // The owner's: the lane among whose waiters it circulates.
  const std::uint32_t index;
  std::uint64_t list = 0;  // The serial number of its free list.

 private:
  atomic<std::uint64_t> state_{0};
};

}  // namespace copool::detail
