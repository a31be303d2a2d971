#pragma once

#include <copool/event.hpp>
#include <copool/histogram.hpp>
#include <copool/stats.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace copool {

class pool;

namespace detail {
class pool_state;
}  // namespace detail

/// What the requests with one label have done on one base, while the pool had an inspector.
struct label_figures {
  /// A pool tells this many labels apart, and counts any more under `other_labels`.
  static constexpr std::size_t most_labels = 200;
  static constexpr std::string_view other_labels = "(other)";

  std::string label{};
  histogram wait{};       ///< For a connection, of the requests that got one.
  histogram hold{};       ///< Of the leases that have been returned.
  histogram statement{};  ///< Statements that travel together each count with the whole time.
  std::uint64_t timeouts = 0;
};

/// A lease that is out now.
struct holder {
  std::string label{};
  std::string session{};
  std::chrono::nanoseconds age{};
  /// Set while it is inside a transaction and no statement runs: for how long.
  std::optional<std::chrono::nanoseconds> idle_in_transaction{};
  bool dedicated = false;
};

struct base_snapshot {
  std::string name{};
  std::string replica_of{};  ///< Empty unless it is a replica.
  std::string budget{};
  std::size_t min_size = 0;
  std::size_t max_overflow = 0;
  std::chrono::milliseconds idle_timeout{};
  std::chrono::milliseconds hold_warning{};
  bool always_shown = false;
  bool asked = false;  ///< Whether any request has asked it for a connection.
  base_stats stats{};
  std::uint64_t connects = 0;            ///< Attempts that have ended, dedicated ones included.
  std::uint64_t failed_connects = 0;     ///< Those of them that failed.
  std::optional<bool> replica_usable{};  ///< Set for a replica that is being checked.
  std::vector<label_figures> labels{};
  std::vector<holder> holders{};
};

struct budget_snapshot {
  std::string name{};
  std::size_t limit = 0;
  std::size_t used = 0;
};

struct pool_snapshot {
  /// Those that have been asked for a connection, have opened one, or are always shown.
  std::vector<base_snapshot> bases{};
  std::vector<budget_snapshot> budgets{};
};

/// A view into a pool, for monitoring. While one exists, the pool times waits, holds and
/// statements. It is thread-safe, delays no request, and may outlive the pool.
class inspector {
 public:
  /// `on_event` is called as, and after, the pool's own.
  explicit inspector(pool& watched, std::function<void(const event&)> on_event = {});
  inspector(const inspector&) = delete;
  inspector& operator=(const inspector&) = delete;
  /// Waits up to a second for the events under way, and then for a running `on_event`. So it must
  /// not be called from there.
  ~inspector();

  /// The figures are read one after another while requests run, not at one instant.
  [[nodiscard]] pool_snapshot snapshot() const;
  /// The first `most` bases that aren't replicas, used or not.
  [[nodiscard]] std::vector<std::string> first_bases(std::size_t most) const;
  /// The same pool, without keeping it open: once that is destroyed, this is a closed pool.
  [[nodiscard]] std::shared_ptr<pool> watched() const;
  /// Sends an event the way of the pool's own, and sets its time.
  void raise(event happened) const noexcept;

 private:
  std::shared_ptr<detail::pool_state> pool_;
};

}  // namespace copool
