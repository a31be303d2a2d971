#pragma once

// How many connections to configure. See docs/command.md.

#include <copool/error.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace copool {

/// A service whose instances each have a pool.
struct consumer {
  std::string name{};
  std::size_t instances = 1;
  /// How much an instance needs, compared with those of other consumers.
  double weight = 1;
  /// The most instances that autoscaling may run.
  std::optional<std::size_t> max_instances{};
};

struct server_supply {
  std::size_t cores = 0;
  /// Spinning disks that statements wait for. 0 if the data is cached or on SSDs.
  std::size_t disks = 0;
  /// For administration, migrations and monitoring.
  std::size_t reserved = 0;
  std::vector<consumer> consumers{};
};

struct consumer_share {
  std::string name{};
  std::size_t total = 0;
  std::size_t per_instance = 0;
  /// What to configure. Together they are `per_instance`.
  std::size_t size = 0;
  std::size_t max_overflow = 0;
  /// By all its instances. It exceeds `total` if they outnumber that.
  std::size_t opened = 0;
  std::size_t opened_at_max_instances = 0;
};

struct supply_plan {
  std::size_t capacity = 0;
  std::size_t budget = 0;
  std::vector<consumer_share> consumers{};
  /// By all consumers. Where either exceeds `budget`, it takes a pooler to keep within it.
  std::size_t opened = 0;
  std::size_t opened_at_max_instances = 0;
};

struct statement_demand {
  double per_second = 0;
  /// How long each keeps its connection.
  std::chrono::nanoseconds statement_time{};
  double headroom_percent = 10;
};

struct demand_plan {
  std::size_t connections = 0;
  /// The least `max_connections` of which they are no more than 80%.
  std::size_t least_max_connections = 0;
};

// Each throws `errc::bad_argument`, naming the figure that is out of range.

/// Divides what a server can work on at once in proportion to instances times weight.
[[nodiscard]] supply_plan size_from_supply(const server_supply& supply);
[[nodiscard]] demand_plan size_from_demand(const statement_demand& demand);
[[nodiscard]] double statements_per_second(std::size_t connections,
                                           std::chrono::nanoseconds statement_time);
/// What pools may take of a server's `max_connections`: 80%.
[[nodiscard]] constexpr std::size_t usable_connections(std::size_t max_connections) noexcept {
  return max_connections / 5 * 4 + max_connections % 5 * 4 / 5;
}

}  // namespace copool
