#pragma once

#include <cstddef>
#include <cstdint>

namespace copool {

/// A base's figures. They are read one after another while requests run, not at one instant.
struct base_stats {
  std::size_t in_use = 0;                  ///< Connections within `size` that are lent.
  std::size_t idle = 0;                    ///< Those that are not, also while pinged or cleaned.
  std::size_t open = 0;                    ///< `in_use + idle`.
  std::size_t limit = 0;                   ///< `size`.
  std::size_t waiting = 0;                 ///< Requests that have no connection yet.
  std::size_t overflow_now = 0;            ///< Overflow connections, lent or lingering.
  std::uint64_t overflow_since_sweep = 0;  ///< Overflow connections opened since the last sweep.
  std::uint64_t overflow_total = 0;        ///< The same since the start.
  std::size_t peak = 0;                    ///< The most lent at once, overflow included.
  std::uint64_t created = 0;               ///< Connections opened, overflow included.
  std::uint64_t closed = 0;                ///< Connections closed, for any reason.
  std::uint64_t validated = 0;             ///< Pings that were answered.
  std::uint64_t evicted = 0;               ///< Connections given up as idle, too old or broken.
  std::uint64_t timeouts = 0;              ///< Acquires that timed out.
  std::uint64_t errors = 0;                ///< Connects that failed, and connections that broke.
};

}  // namespace copool
