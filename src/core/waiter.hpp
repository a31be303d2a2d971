#pragma once

#include "core/slot.hpp"
#include "core/time.hpp"
#include "core/timer_wheel.hpp"

#include <copool/error.hpp>

#include <cstddef>
#include <memory>

namespace copool::detail {

// Why waiters get no connection. Many share one, and it keeps their base alive until they resume.
using refusal = std::shared_ptr<const error>;

// A request in a lane. Exactly one of its three outcomes is called, on any thread, and the lane
// doesn't touch it afterwards. The first two must neither block nor run the requester's code.
class waiter : private timer {
 public:
  waiter() = default;
  waiter(const waiter&) = delete;
  waiter& operator=(const waiter&) = delete;
  virtual ~waiter() = default;

  virtual void grant(slot& held) noexcept = 0;
  // A null reason: it was withdrawn.
  virtual void refuse(refusal reason) noexcept = 0;
  // Its event loop is being destroyed, so it can't resume.
  virtual void abandon() noexcept = 0;

  // Its turn is near in a queue too long to stay in the CPU's cache.
  virtual void prefetch() const noexcept {}

  // It has somewhere else to go, so its deadline is no time-out.
  [[nodiscard]] virtual bool has_fallback() const noexcept { return false; }

  // The event loop that it resumes on.
  [[nodiscard]] virtual const void* loop() const noexcept = 0;

  [[nodiscard]] instant arrived() const noexcept { return arrived_; }

 private:
  friend class lane;
  friend class lender;

  waiter* newer_ = nullptr;
  waiter* older_ = nullptr;
  lane* lane_ = nullptr;
  instant arrived_;
};

// Starts loading memory that is about to be written. Any address will do.
inline void prefetch_range(const void* start, std::ptrdiff_t from, std::ptrdiff_t to) noexcept {
  for (; from < to + std::ptrdiff_t{cache_line} - 1; from += std::ptrdiff_t{cache_line}) {
    __builtin_prefetch(static_cast<const char*>(start) + from, 1);
  }
}

}  // namespace copool::detail
