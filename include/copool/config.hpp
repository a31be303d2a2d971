#pragma once

#include <copool/event.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace copool {

/// For `max_overflow` and `max_dedicated`: no limit but the server's.
inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// What stands between the pool and the server. See docs/pgbouncer.md.
enum class pooler_mode : unsigned char {
  detect,       ///< A pooler that is found counts as `transaction`.
  session,      ///< A pooler that gives each connection a backend of its own.
  transaction,  ///< A pooler that may change the backend after each transaction.
};

/// A streaming standby of a base. Its limits and settings are the base's.
struct replica_config {
  /// Unique within the base. Its figures are those of the base "BASE/NAME".
  std::string name{};
  std::string conninfo{};
  /// The budget of its own server, if any.
  std::string budget{};

  bool operator==(const replica_config&) const = default;
};

/// A cap on all the connections that several bases have to one server.
struct budget_config {
  std::string name{};
  /// At least 2, since no base may have them all.
  std::size_t connections = 0;
};

/// One named database with its own connections and limits. See docs/configuration.md.
struct base_config {
  std::string name{};
  /// A libpq connection string or URI.
  std::string conninfo{};
  /// Connections kept in the pool. 0: every connection is overflow.
  std::size_t size = 5;
  /// Connections opened ahead of demand and kept open.
  std::size_t min_size = 0;
  /// Extra connections when the pool is full. 0 makes `size` a hard limit.
  std::size_t max_overflow = 10;
  /// How long a returned overflow connection waits for another request. 0: it serves one.
  std::chrono::milliseconds overflow_linger{250};
  /// Covers the whole acquire: queue, connect and ping.
  std::chrono::milliseconds acquire_timeout = std::chrono::seconds{5};
  /// Sweeps close connections that weren't handed out for this long. 0: all that are free.
  std::chrono::milliseconds idle_timeout = std::chrono::minutes{5};
  /// A connection idle this long is pinged before it is handed out. 0: always.
  std::chrono::milliseconds ping_after = std::chrono::seconds{30};
  /// Each connection retires up to 10% sooner than this. 0: never.
  std::chrono::milliseconds max_lifetime = std::chrono::minutes{60};
  /// A lease held longer raises `long_hold`. 0: never.
  std::chrono::milliseconds hold_warning = std::chrono::seconds{30};
  /// Every lease starts on a clean session. False: only an open transaction is rolled back.
  bool reset_session = true;
  /// Server settings that hold for every lease.
  std::map<std::string, std::string> settings{};
  /// Statements run once on each new connection.
  std::vector<std::string> warm_up{};
  /// The deadline of each operation on a lease, unless its `sql` has one. 0: none.
  std::chrono::milliseconds query_timeout{0};
  /// A connection that doesn't answer a ping within this is discarded. Must be positive.
  std::chrono::milliseconds ping_timeout = std::chrono::seconds{1};
  /// Prepared statements kept per connection. 0: none.
  std::size_t statement_cache_size = 512;
  /// Connections for `dedicated()` and `listen()`, beside `size` and `max_overflow`.
  std::size_t max_dedicated = 10;
  /// Shared statements that one thread may have waiting to be sent. Must be positive.
  std::size_t max_shared_queue = 100'000;
  /// The name of one of `pool_config::budgets`. Empty: none.
  std::string budget{};
  /// They serve only the requests that have `accept_replica`.
  std::vector<replica_config> replicas{};
  /// A replica that may be further behind than this is skipped. Must be positive.
  std::chrono::milliseconds max_replica_lag = std::chrono::seconds{5};
  pooler_mode pooler = pooler_mode::detect;
  /// Gives the password for each new connection, in place of the one in `conninfo`. It is called on
  /// threads of the pool's, and may block or throw. It must own what it uses, since a call can
  /// outlast the pool.
  std::function<std::string()> password{};
  /// The pool card shows the base even before it is asked for a connection.
  bool always_shown = false;
};

/// What wakes the pool's timer wheel.
enum class timer_source : unsigned char { io_uring, asio };

struct pool_config {
  std::vector<base_config> bases{};
  /// How often idle connections are closed and overflow is reported. Must be positive.
  std::chrono::milliseconds sweep_interval = std::chrono::minutes{5};
  /// Called on a thread of the pool's, one event at a time. Exceptions are ignored. If empty,
  /// each event but a `notice` is one line on standard error.
  std::function<void(const event&)> on_event{};
  /// Called for each statement on its request's thread, so it must be quick and thread-safe.
  /// Exceptions are ignored.
  std::function<void(const statement_trace&)> on_statement{};
  /// Where the system refuses io_uring, the pool uses Asio whatever this says.
  timer_source timers = timer_source::io_uring;
  std::vector<budget_config> budgets{};
};

/// For `pool::resize`. A field that is left out stays as it is.
struct base_limits {
  std::optional<std::size_t> size{};
  std::optional<std::size_t> min_size{};
  std::optional<std::size_t> max_overflow{};
};

/// Throws the `errc::bad_config` that constructing a pool would. Asks no server.
void validate(const pool_config& config);

}  // namespace copool
