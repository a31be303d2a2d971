#pragma once

#include "core/atomic.hpp"
#include "core/combiner.hpp"
#include "core/timer_wheel.hpp"
#include "core/waiter.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace copool::detail {

// The waiters that one thread has queued on one base, oldest first, with their deadlines. Any
// thread may work on a lane, but only inside a job of its `turn`.
class alignas(cache_line) lane {
 public:
  // `occupied` gets this lane's bit for as long as it has waiters.
  lane(atomic<std::uint64_t>& occupied, std::uint64_t bit) noexcept
      : occupied_{occupied}, bit_{bit} {}

  combiner turn;

  void push(waiter& newest, instant deadline) noexcept;
  // These return null or false if there is no such waiter.
  [[nodiscard]] waiter* pop_oldest() noexcept;
  [[nodiscard]] waiter* pop_expired(instant now) noexcept;
  bool remove(waiter& queued) noexcept;
  [[nodiscard]] std::vector<waiter*> remove_those_on(const void* loop);

  [[nodiscard]] bool empty() const noexcept { return oldest_ == nullptr; }
  [[nodiscard]] instant next_deadline() const noexcept { return deadlines_.next_due(); }

  // The rest may be used from outside a job, and is approximate there.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  [[nodiscard]] instant oldest_arrival() const noexcept {
    return shown_.oldest_arrival.load(std::memory_order_relaxed);
  }
  // How many slots have this lane as their home.
  [[nodiscard]] int share() const noexcept { return shown_.share.load(std::memory_order_relaxed); }
  void add_share(int change) noexcept { shown_.share.fetch_add(change, std::memory_order_relaxed); }

 private:
  void unlink(waiter& queued) noexcept;
  void show_oldest() noexcept;

  waiter* oldest_ = nullptr;
  waiter* newest_ = nullptr;
  atomic<std::size_t> size_{0};
  atomic<std::uint64_t>& occupied_;
  const std::uint64_t bit_;
  timer_wheel deadlines_;

  // Other threads read this at every hand-off, so it has a line to itself and changes seldom.
  struct alignas(cache_line) {
    atomic<instant> oldest_arrival{};
    atomic<int> share{0};
  } shown_;
};

}  // namespace copool::detail
