#pragma once

#include "core/rules.hpp"

#include <cstddef>

namespace copool::detail {

// A base's slots, as far as growth depends on them.
struct census {
  std::size_t taken = 0;           // Slots within `size` that aren't vacant.
  std::size_t overflow_taken = 0;  // Likewise beyond it.
  std::size_t coming = 0;          // Opening, or soon back from a ping or a clean-up.
  std::size_t vacating = 0;        // Within `size`, and soon closed.
  std::size_t stale = 0;           // Free, but due for a ping.
};

struct growth {
  std::size_t pings = 0;
  std::size_t opens = 0;
  std::size_t overflow_opens = 0;

  bool operator==(const growth&) const = default;
};

// What to start so that each waiter has a connection on its way, within the limits. A `spare` is
// one more connection, wanted only if it is no overflow.
[[nodiscard]] growth plan_growth(const rules& limits, const census& slots, std::size_t waiting,
                                 bool spare) noexcept;

}  // namespace copool::detail
