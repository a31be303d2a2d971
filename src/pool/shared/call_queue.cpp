#include "pool/shared/call_queue.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {

bool call_queue::empty() noexcept {
  while (!calls_.empty() && calls_.front()->is_settled()) calls_.pop_front();
  return calls_.empty();
}

std::deque<pending_call> call_queue::take(const pace& learnt) {
  std::deque<pending_call> queries;
  std::deque<pending_call> reads;
  for (pace::load batch; !learnt.is_full(batch) && !empty(); calls_.pop_front()) {
    batch.add(calls_.front()->may_write());
    (calls_.front()->read_only ? reads : queries).push_back(std::move(calls_.front()));
  }
  if (queries.empty()) return reads;
  std::ranges::move(reads, std::back_inserter(queries));
  return queries;
}

void call_queue::push(pending_call newest) {
  if (calls_.empty()) {
    latest_deadline_ = {};
    early_deadline_ = never;
  }
  const instant deadline = newest->queue_deadline;
  if (deadline < latest_deadline_) early_deadline_ = std::min(early_deadline_, deadline);
  latest_deadline_ = std::max(latest_deadline_, deadline);
  calls_.push_back(std::move(newest));
}

void call_queue::put_back(std::deque<pending_call> taken) {
  if (taken.empty()) return;
  std::ranges::move(calls_, std::back_inserter(taken));
  calls_.clear();
  for (pending_call& each : taken) push(std::move(each));
}

std::vector<pending_call> call_queue::take_expired(instant now) {
  std::vector<pending_call> expired;
  if (early_deadline_ > now) {
    for (; !calls_.empty() && calls_.front()->queue_deadline <= now; calls_.pop_front()) {
      expired.push_back(std::move(calls_.front()));
    }
    return expired;
  }
  for (pending_call& each : std::exchange(calls_, {})) {
    if (each->queue_deadline <= now) {
      expired.push_back(std::move(each));
    } else if (!each->is_settled()) {
      push(std::move(each));
    }
  }
  return expired;
}

}  // namespace copool::detail
