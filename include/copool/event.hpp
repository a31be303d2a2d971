#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace copool {

enum class event_kind : std::uint8_t {
  open_transaction,     ///< A transaction was left unfinished, and was rolled back.
  query_leak,           ///< A lease was returned with a stream, COPY or statement attached.
  overflow,             ///< Overflow connections were opened since the last sweep.
  long_hold,            ///< A lease has been held for `hold_warning`.
  connect_failed,       ///< Connects have begun to fail, or fail for another reason than before.
  notice,               ///< The server sent a notice or a warning.
  events_dropped,       ///< `on_event` fell behind, and events were lost.
  capacity,             ///< A server's bases can open more than 80% of its `max_connections`.
  failover,             ///< A base's server has turned read-only, or another has taken its place.
  replica,              ///< A replica has begun to be skipped, or is in use again.
  idle_in_transaction,  ///< From a monitor: a lease is sitting idle inside a transaction.
  alert_raised,         ///< From a monitor.
  alert_cleared,        ///< From a monitor.
};

enum class severity : std::uint8_t { info, warning, error };

/// Something that an operator should know. `label` and `session` are those of the lease, if any.
struct event {
  event_kind kind{};
  std::string base{};
  std::string label{};
  std::string session{};
  std::string message{};
  copool::severity severity{};
  std::chrono::system_clock::time_point time{};
};

[[nodiscard]] std::string_view to_string(event_kind kind) noexcept;
[[nodiscard]] std::string_view to_string(severity level) noexcept;
/// One line with no line break: users' text is quoted, and its control characters are escaped.
[[nodiscard]] std::string to_string(const event& happened);

/// What `pool_config::on_statement` sees of a statement that has ended. It holds no argument
/// values, and its views are valid during the call only.
struct statement_trace {
  std::string_view base;
  std::string_view label;
  std::string_view session;
  std::string_view sql;
  std::chrono::nanoseconds wait{};      ///< How long the request waited for its connection.
  std::chrono::nanoseconds duration{};  ///< Statements that travel together share one.
  std::uint64_t rows = 0;               ///< Returned or affected.
  std::string_view sqlstate;            ///< Empty unless the server rejected it.
  std::error_code error;                ///< Empty on success.
};

}  // namespace copool
