#pragma once

#include <algorithm>
#include <chrono>

namespace copool::detail {

// The core takes time as a value, so tests move it by hand.
using instant = std::chrono::steady_clock::time_point;
using duration = std::chrono::steady_clock::duration;

inline constexpr instant never = instant::max();

// Converts a user's time so that adding it to any instant can't overflow.
constexpr duration bounded(std::chrono::milliseconds time) noexcept {
  constexpr std::chrono::milliseconds century = std::chrono::years{100};
  return std::clamp(time, std::chrono::milliseconds::zero(), century);
}

}  // namespace copool::detail
