#include "core/lane.hpp"

#include <utility>

namespace copool::detail {
namespace {

// More than this have usually left the core's own cache by their turn.
constexpr std::size_t cached_waiters = 32;

// A quarter of a millisecond.
using arrival_step = std::chrono::duration<duration::rep, std::ratio<1 << 18, std::nano::den>>;

}  // namespace

void lane::push(waiter& newest, instant deadline) noexcept {
  deadlines_.schedule(newest, deadline);
  size_.store(size() + 1, std::memory_order_relaxed);
  newest.older_ = std::exchange(newest_, &newest);
  if (newest.older_ != nullptr) {
    newest.older_->newer_ = &newest;
    return;
  }
  oldest_ = &newest;
  show_oldest();
  // Sequentially consistent: the waiter's half of the handshake in lender.hpp.
  occupied_.fetch_or(bit_);
}

bool lane::remove(waiter& queued) noexcept {
  if (!queued.scheduled()) return false;
  deadlines_.cancel(queued);
  unlink(queued);
  return true;
}

void lane::unlink(waiter& queued) noexcept {
  size_.store(size() - 1, std::memory_order_relaxed);
  (queued.older_ != nullptr ? queued.older_->newer_ : oldest_) = queued.newer_;
  (queued.newer_ != nullptr ? queued.newer_->older_ : newest_) = queued.older_;
  if (empty()) {
    // Sequentially consistent, to stay in one order with the fetch_or in push().
    occupied_.fetch_and(~bit_);
  } else if (queued.older_ == nullptr) {
    show_oldest();
  }
}

waiter* lane::pop_oldest() noexcept {
  waiter* oldest = oldest_;
  if (oldest != nullptr) remove(*oldest);
  if (size() > cached_waiters) {
    const waiter& second = *oldest_->newer_;
    second.prefetch();
    prefetch_range(second.newer_, 0, 2 * sizeof(waiter));
  }
  return oldest;
}

waiter* lane::pop_expired(instant now) noexcept {
  auto* expired = static_cast<waiter*>(deadlines_.pop_due(now));
  if (expired != nullptr) unlink(*expired);
  return expired;
}

std::vector<waiter*> lane::remove_those_on(const void* loop) {
  std::vector<waiter*> removed;
  for (waiter* next = oldest_; next != nullptr;) {
    waiter& current = *std::exchange(next, next->newer_);
    if (current.loop() != loop) continue;
    remove(current);
    removed.push_back(&current);
  }
  return removed;
}

void lane::show_oldest() noexcept {
  const instant arrival = std::chrono::time_point_cast<arrival_step>(oldest_->arrived_);
  if (arrival != oldest_arrival()) shown_.oldest_arrival.store(arrival, std::memory_order_relaxed);
}

}  // namespace copool::detail
