#pragma once

#include <copool/inspector.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace copool {

enum class alert_kind : std::uint8_t {
  nearly_full,
  connect_errors,
  slow_waits,
  leak,
  min_size_too_high,
  waits_rising,
  idle_in_transaction,
  little_headroom,
};

enum class alert_level : std::uint8_t { critical, warning, early };

[[nodiscard]] std::string_view to_string(alert_kind kind) noexcept;
[[nodiscard]] std::string_view to_string(alert_level level) noexcept;

struct alert {
  alert_kind kind{};
  alert_level level{};
  std::string base{};
  std::string finding{};  ///< What was last seen to be wrong.
  std::string advice{};
  std::chrono::nanoseconds age{};
};

/// A row of the pool card. Its holders are in order of age, oldest first.
struct base_report : base_snapshot {
  /// Over `alert_thresholds::window`. Not set if no request got a connection in that time.
  std::optional<std::chrono::nanoseconds> wait_p95{};
  std::size_t dedicated = 0;            ///< Leases on dedicated connections.
  std::size_t long_holds = 0;           ///< Leases held past `hold_warning`.
  std::size_t idle_in_transaction = 0;  ///< Leases so for `idle_in_transaction_after` or longer.
  std::uint64_t open_transactions = 0;  ///< Warnings in the last 24 hours.
};

struct event_log_status {
  std::uint64_t written = 0;
  std::uint64_t dropped = 0;
  std::size_t buffered = 0;
  std::string problem{};  ///< Why it isn't working, or empty.
};

struct monitor_snapshot {
  std::vector<base_report> bases{};
  std::vector<budget_snapshot> budgets{};
  std::vector<alert> alerts{};  ///< The gravest first.
  /// Whether `open_transactions` comes from the event log, or counts this process only.
  bool counts_all_processes = false;
  std::optional<event_log_status> event_log{};
};

struct base_health {
  std::string name{};
  std::string problem{};  ///< Empty if it answered.
  std::chrono::nanoseconds time{};
};

struct health_report {
  std::vector<base_health> bases{};  ///< Those that were checked.

  /// Whether all of them answered.
  [[nodiscard]] bool healthy() const noexcept;
};

// In all of these, control characters and invalid UTF-8 in users' text are written as \xNN.

[[nodiscard]] std::string to_json(const monitor_snapshot& figures);
[[nodiscard]] std::string to_json(const health_report& health);
[[nodiscard]] std::string to_prometheus(const monitor_snapshot& figures);

enum class card_style : std::uint8_t { plain, colour };

/// The pool card for a UTF-8 terminal.
[[nodiscard]] std::string to_card(const monitor_snapshot& figures,
                                  card_style style = card_style::plain);

}  // namespace copool
