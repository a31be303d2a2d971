#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace copool::monitoring {

using instant = std::chrono::steady_clock::time_point;

// A sum over a sliding window, in constant memory: it forgets a slice of the window at a time.
template <class T, std::size_t Slices>
class rolling {
 public:
  explicit rolling(std::chrono::nanoseconds window) : slice_{window / Slices} {}

  void add(instant now, const T& amount) {
    const std::uint64_t current = std::max(slice_at(now), newest_);
    for (std::uint64_t stale = 0; stale < std::min<std::uint64_t>(current - newest_, Slices);) {
      sums_[(newest_ + ++stale) % Slices] = T{};
    }
    newest_ = current;
    sums_[current % Slices] += amount;
  }

  [[nodiscard]] T total(instant now) const {
    const std::uint64_t passed = std::max(slice_at(now), newest_) - newest_;
    T sum{};
    for (std::uint64_t back = 0; back + passed < Slices; ++back) {
      sum += sums_[(newest_ + Slices - back) % Slices];
    }
    return sum;
  }

 private:
  [[nodiscard]] std::uint64_t slice_at(instant now) const {
    return static_cast<std::uint64_t>(now.time_since_epoch() / slice_);
  }

  std::chrono::nanoseconds slice_;
  std::uint64_t newest_ = 0;
  std::array<T, Slices> sums_{};
};

}  // namespace copool::monitoring
