#pragma once

#include "core/live.hpp"
#include "core/time.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace copool::detail {

class base;

// The replicas of a base. Any thread reads it without a lock, while the keeper replaces it.
class replica_list {
 public:
  [[nodiscard]] std::span<base* const> get() const noexcept {
    // Acquire: pairs with the release in replace(); receives the list.
    const std::vector<base*>* present = present_.load(std::memory_order_acquire);
    return present != nullptr ? *present : std::span<base* const>{};
  }

  void replace(std::vector<base*> next) {
    if (std::ranges::equal(next, get())) return;
    kept_.push_back(std::make_unique<const std::vector<base*>>(std::move(next)));
    present_.store(kept_.back().get(), std::memory_order_release);
  }

 private:
  std::atomic<const std::vector<base*>*> present_{nullptr};
  std::vector<std::unique_ptr<const std::vector<base*>>> kept_;  // Readers may be in any.
};

// What is known of a base that is a replica. It is advice, so threads share it without ordering.
struct replica_state {
  enum class health : unsigned char { unknown, failing, answering };
  enum class objection : unsigned char { none, no_answer, no_standby, disconnected, lagging };

  replica_state() noexcept { forget(); }

  [[nodiscard]] bool is_usable(instant now, duration most_lag) const noexcept {
    return state.get() == health::answering && current_at.get() >= now - most_lag;
  }
  void forget() noexcept {
    state.set(health::unknown);
    current_at.set(instant::min());
  }

  live<health> state;
  live<instant> current_at;  // It has all that the primary had committed by then.
  live<instant> wanted_at;
  std::atomic<bool> is_watched{false};
  std::atomic<std::size_t> shared_reads{0};  // Under way.
  objection reported = objection::none;      // The keeper's: what the last event said.
};

}  // namespace copool::detail
