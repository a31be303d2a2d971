#pragma once

#include "core/time.hpp"

#include <ctime>

namespace copool::detail {

inline instant precise_now() noexcept { return std::chrono::steady_clock::now(); }

// The same clock, up to 10 ms behind, and several times cheaper to read.
inline instant coarse_now() noexcept {
  timespec time;  // NOLINT(*-member-init): the call fills it.
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return instant{std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec}};
}

// How far behind it can be.
inline duration coarse_lag() noexcept {
  static const duration resolution = [] {
    timespec step{};
    ::clock_getres(CLOCK_MONOTONIC_COARSE, &step);
    return std::chrono::nanoseconds{step.tv_nsec};
  }();
  return resolution;
}

}  // namespace copool::detail
