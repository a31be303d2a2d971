#pragma once

#include "core/time.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

namespace copool::detail {

// The hook by which an object sits in a timer_wheel. It must be cancelled before it dies.
class timer {
 public:
  [[nodiscard]] bool scheduled() const noexcept { return link_ != nullptr; }
  [[nodiscard]] instant due() const noexcept { return due_; }

 private:
  friend class timer_wheel;

  timer* next_ = nullptr;
  timer** link_ = nullptr;  // The pointer that points at this timer.
  instant due_;
};

// A hierarchical wheel with ticks of about a millisecond. Scheduling and cancelling take constant
// time and no allocation. A timer is never early, and at most one tick late. Not thread-safe.
class timer_wheel {
 public:
  timer_wheel() = default;
  timer_wheel(const timer_wheel&) = delete;
  timer_wheel& operator=(const timer_wheel&) = delete;
  ~timer_wheel() = default;

  // Moves the timer if it is scheduled already.
  void schedule(timer& entry, instant due) noexcept;
  void cancel(timer& entry) noexcept;

  // Unschedules and returns one timer that is due, or null.
  [[nodiscard]] timer* pop_due(instant now) noexcept;

  // When to call pop_due() next. It is early only where many timers are due close together.
  [[nodiscard]] instant next_due() const noexcept;

 private:
  static constexpr std::size_t levels = 8;
  static constexpr std::size_t buckets_per_level = 64;

  struct bucket {
    std::size_t index;
    std::uint64_t first_tick;
  };

  [[nodiscard]] std::size_t bucket_of(std::uint64_t tick) const noexcept;
  [[nodiscard]] bucket earliest_bucket() const noexcept;

  std::uint64_t tick_ = 0;                        // No timer is filed before it.
  std::array<std::uint64_t, levels> occupied_{};  // A bit for each bucket with timers.
  std::array<timer*, levels * buckets_per_level> heads_{};
};

}  // namespace copool::detail
