#pragma once

#include <copool/event.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace copool {

/// For `max_overflow` and `max_dedicated`: no limit but the server's.
inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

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
  /// A pooler in front of the server is refused, unless this says that it is in session mode.
  bool behind_session_pooler = false;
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
};

}  // namespace copool
