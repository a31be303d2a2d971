#pragma once

#include "core/time.hpp"

#include <copool/config.hpp>
#include <copool/error.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The wording of the pool's longer errors and events.

namespace copool::detail {

struct holding {
  std::string label;
  duration time;
};

[[nodiscard]] error pool_closed();
[[nodiscard]] error past_deadline();
[[nodiscard]] error queue_full(const base_config& base);
[[nodiscard]] error queued_too_long(const base_config& base);
[[nodiscard]] error could_not_connect(std::string_view base, const error& cause);
[[nodiscard]] error timed_out(const base_config& base, bool dedicated, std::vector<holding> holders,
                              const std::optional<error>& last_failure);
[[nodiscard]] std::string held_too_long(duration time);
[[nodiscard]] std::string overflowed(const base_config& base, std::uint64_t opened);

}  // namespace copool::detail
