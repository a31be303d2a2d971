#pragma once

#include <copool/event.hpp>
#include <copool/lease.hpp>
#include <copool/monitor/options.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace copool::monitoring {

// By the readable() or in_ascii() name of their base.
using warning_counts = std::map<std::string, std::uint64_t>;

// The event log's SQL.
class event_table {
 public:
  static constexpr int layout = 1;

  explicit event_table(const event_log_options& options);

  // Creates it if it is missing. Throws if it has another layout, or isn't an event log.
  net::awaitable<void> open(lease& conn) const;
  // Events are numbered from `first`, and a number that is there already is skipped. That makes it
  // safe to try again when the outcome was unknown. If the database's encoding lacks one of their
  // characters, they are all written in_ascii().
  net::awaitable<void> insert(lease& conn, const std::vector<event>& events,
                              std::int64_t first) const;
  net::awaitable<void> delete_expired(lease& conn) const;
  net::awaitable<warning_counts> count_open_transactions(lease& conn) const;

 private:
  net::awaitable<void> create(lease& conn) const;
  [[nodiscard]] pipeline insertions(const std::vector<event>& events, std::int64_t first,
                                    std::string (&shown)(std::string_view)) const;

  std::string name_;
  std::chrono::hours retention_;
  std::int64_t writer_;
  std::string process_;
};

}  // namespace copool::monitoring
