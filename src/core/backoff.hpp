#pragma once

#include "core/time.hpp"

#include <algorithm>
#include <chrono>

namespace copool::detail {

// The pause after `failures` failures in a row: it doubles from 10 ms up to `longest`, and
// `jitter`, in [0, 1), takes up to half of it off.
constexpr duration backoff(unsigned failures, duration longest, double jitter) noexcept {
  const duration full =
      std::min<duration>(std::chrono::milliseconds{5} * (1U << std::min(failures, 20U)), longest);
  return std::chrono::duration_cast<duration>(full * (1 - (jitter / 2)));
}

}  // namespace copool::detail
