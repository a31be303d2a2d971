#pragma once

#include "core/live.hpp"
#include "core/time.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace copool::detail {

// The part of a base's configuration that the core acts on. See base_config for the meanings.
struct rules {
  std::size_t size = 0;
  std::size_t min_size = 0;
  std::size_t max_overflow = 0;
  duration overflow_linger{};
  duration idle_timeout{};
  duration ping_after{};
  duration max_lifetime{};  // 0: no limit.
  duration hold_warning{};  // 0: no warning.
  duration sweep_interval{};

  [[nodiscard]] std::size_t most() const noexcept {
    return size + std::min(max_overflow, SIZE_MAX - size);
  }
};

// Those of them that requests read.
struct lending_rules {
  explicit lending_rules(const rules& limits) noexcept { take(limits); }

  void take(const rules& limits) noexcept {
    ping_after.set(limits.ping_after);
    size.set(limits.size);
    overflow_linger.set(limits.overflow_linger);
    hold_warning.set(limits.hold_warning);
  }

  live<duration> ping_after;
  live<std::size_t> size;
  live<duration> overflow_linger;
  live<duration> hold_warning;
};

// What is left of `amount` without `part`.
constexpr std::size_t less(std::size_t amount, std::size_t part) noexcept {
  return amount - std::min(amount, part);
}

}  // namespace copool::detail
