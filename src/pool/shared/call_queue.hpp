#pragma once

#include "pool/shared/call.hpp"
#include "pool/shared/pace.hpp"

#include <cstddef>
#include <deque>
#include <vector>

namespace copool::detail {

// Calls that wait for a connection, oldest first. Not thread-safe.
class call_queue {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return calls_.size(); }
  // Both drop cancelled calls from the front, so these keep nothing waiting.
  [[nodiscard]] bool empty() noexcept;
  // A batch's worth, with the queries before the reads, which lets each kind form one chain.
  [[nodiscard]] std::deque<pending_call> take(const pace& learnt);

  void push(pending_call newest);
  void put_back(std::deque<pending_call> taken);

  [[nodiscard]] instant earliest_deadline() const noexcept {
    return calls_.empty() ? never : std::min(calls_.front()->queue_deadline, early_deadline_);
  }
  [[nodiscard]] std::vector<pending_call> take_expired(instant now);

 private:
  std::deque<pending_call> calls_;
  instant latest_deadline_;
  // No later than any deadline that is out of order. Most calls have one time-out, so it is rare.
  instant early_deadline_ = never;
};

}  // namespace copool::detail
