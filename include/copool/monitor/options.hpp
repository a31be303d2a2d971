#pragma once

#include <copool/config.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace copool {

/// When the alerts are raised. Shares are from 0 to 1. See docs/monitoring.md.
struct alert_thresholds {
  double in_use = 0.9;
  std::chrono::milliseconds in_use_for = std::chrono::seconds{30};
  double connect_errors = 0.05;
  std::chrono::milliseconds mean_wait{100};
  /// Of the requests. Those that time out have no wait to count in the mean.
  double timeouts = 0.05;
  /// Of the open connections.
  double idle = 0.5;
  std::chrono::milliseconds idle_for = std::chrono::minutes{30};
  /// Fewer idle connections than this aren't worth an alert.
  std::size_t idle_at_least = 3;
  std::chrono::milliseconds p95_wait{50};
  std::chrono::milliseconds p95_wait_for = std::chrono::minutes{5};
  /// Of the open connections.
  double idle_in_transaction = 0.02;
  std::chrono::milliseconds idle_in_transaction_for = std::chrono::minutes{3};
  double p95_use = 0.7;
  std::chrono::milliseconds p95_use_window = std::chrono::hours{1};

  /// What waits and connect errors are measured over.
  std::chrono::milliseconds window = std::chrono::minutes{1};
  /// Keeps one slow connect on a quiet base from raising an alert: the mean wait and the share of
  /// time-outs are taken over at least this many requests, and the p95 needs as many.
  std::uint64_t min_requests = 20;
  /// How long its cause must be gone before an alert is cleared.
  std::chrono::milliseconds clear_after = std::chrono::seconds{10};
};

struct listener_options {
  /// 0: any that is free.
  std::uint16_t port = 0;
  /// An IP address. The listener has no authentication.
  std::string address = "127.0.0.1";
};

struct event_log_options {
  /// Where the table is, as a rule one of the pool's own bases. The log has a connection of its own
  /// there, so that it works while the pool is full and after it is closed.
  base_config base{};
  /// Empty: as the search path has it. Both names are case-sensitive.
  std::string schema{};
  std::string table = "copool_events";
  /// At least the 24 hours that the card counts.
  std::chrono::hours retention{7 * 24};
  /// Events that may wait to be written. Any more are dropped, and counted.
  std::size_t max_buffered = 10'000;
  std::chrono::milliseconds write_interval = std::chrono::seconds{1};
  /// How long destroying the monitor may wait for the last events to be written.
  std::chrono::milliseconds flush_timeout = std::chrono::seconds{2};
};

struct health_options {
  /// Empty: the busiest `most_bases` of those on the card, or the first if it has none.
  std::vector<std::string> bases{};
  std::size_t most_bases = 8;
  /// For the whole check.
  std::chrono::milliseconds timeout = std::chrono::seconds{2};
};

struct monitor_options {
  /// Starts the built-in HTTP listener.
  std::optional<listener_options> listen{};
  /// Writes the pool's events to a table.
  std::optional<event_log_options> event_log{};
  alert_thresholds alerts{};
  health_options health{};
  /// A pause this long between a transaction's statements counts as idle.
  std::chrono::milliseconds idle_in_transaction_after = std::chrono::seconds{1};
  std::chrono::milliseconds sample_interval = std::chrono::seconds{1};
};

}  // namespace copool
