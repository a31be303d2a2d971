#pragma once

#include "core/time.hpp"

#include <copool/error.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The wording of the pool's longer errors and events.

namespace copool::detail {

class base;
class connection_set;

struct holding {
  std::string label;
  duration time;
};

[[nodiscard]] error pool_closed();
[[nodiscard]] error past_deadline();
[[nodiscard]] error queue_full(const base& target);
[[nodiscard]] error queued_too_long(const base& target);
[[nodiscard]] error could_not_connect(std::string_view name, const error& cause);
// On the keeper's thread.
[[nodiscard]] error timed_out(connection_set& set, std::vector<holding> holders);
[[nodiscard]] std::string held_too_long(duration time);
[[nodiscard]] std::string overflowed(const base& target, std::uint64_t opened);

}  // namespace copool::detail
