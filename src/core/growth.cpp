#include "core/growth.hpp"

#include <algorithm>

namespace copool::detail {

growth plan_growth(const rules& limits, const census& slots, std::size_t waiting,
                   bool spare) noexcept {
  const std::size_t unserved = less(std::max<std::size_t>(waiting, spare ? 1 : 0), slots.coming);
  const std::size_t pings = std::min(unserved, slots.stale);
  // After the limits were lowered, either kind can be over its own.
  const std::size_t room = less(limits.most(), slots.taken + slots.overflow_taken);
  const std::size_t opens =
      std::min({std::max(unserved - pings, less(limits.min_size, slots.taken)),
                less(limits.size, slots.taken), room});
  // A connection that is only being replaced doesn't make the pool full.
  const std::size_t beyond = less(waiting, slots.coming + pings + opens + slots.vacating);
  return {.pings = pings,
          .opens = opens,
          .overflow_opens =
              std::min({beyond, less(limits.max_overflow, slots.overflow_taken), room - opens})};
}

}  // namespace copool::detail
