#pragma once

#include "core/time.hpp"

#include <cstddef>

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
};

}  // namespace copool::detail
