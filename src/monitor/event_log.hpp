#pragma once

#include "monitor/event_table.hpp"

#include <copool/monitor/options.hpp>
#include <copool/monitor/report.hpp>
#include <copool/pool.hpp>

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

namespace copool::monitoring {

// Buffers events, and writes them to the table from a thread and a pool of its own. That pool's
// events go nowhere, so the log can't feed itself.
class event_log {
 public:
  // `complain` gets an event when the log fails for a new reason, or has lost events.
  event_log(const event_log_options& options, std::function<void(event)> complain);
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;
  // Writes what is left, within `flush_timeout`.
  ~event_log();

  void add(const event& happened);
  // Adds the log's status, and the counts of all processes if it has them.
  void complete(monitor_snapshot& figures) const;

 private:
  [[nodiscard]] bool has_buffered() const;
  net::awaitable<void> run();
  net::awaitable<void> visit_table(bool recount);
  net::awaitable<void> write_buffered(lease& conn);
  void note_problem(const std::string& problem, const std::string& cause);
  void report_drops();
  void say(std::string message) const;

  const event_log_options options_;
  const std::function<void(event)> complain_;
  const event_table table_;
  pool pool_;

  mutable std::mutex guard_;  // For the next three.
  std::deque<event> buffer_;
  event_log_status status_;
  std::optional<warning_counts> counts_;

  // These belong to the thread.
  std::int64_t next_number_ = 0;  // That of the buffer's first event.
  std::uint64_t drops_reported_ = 0;
  std::string last_cause_;
  bool stopping_ = false;
  net::io_context loop_{1};
  net::steady_timer pause_{loop_};
  net::steady_timer give_up_{loop_};
  std::jthread thread_;
};

}  // namespace copool::monitoring
