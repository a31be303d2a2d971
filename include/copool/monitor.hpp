#pragma once

#include <copool/detail/asio.hpp>
#include <copool/monitor/options.hpp>
#include <copool/monitor/report.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace copool {

class pool;

struct http_reply {
  int status = 200;
  std::string content_type{};
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string body{};
};

/// Watches a pool from threads of its own: figures, the pool card, alerts and the event log. Every
/// member but the destructor is thread-safe. See docs/monitoring.md.
///
/// It may outlive the pool, which it then sees as closed.
class monitor {
 public:
  /// Throws `errc::bad_config`, also if the listener can't bind. Doesn't wait for any server.
  explicit monitor(pool& watched, monitor_options options = {});
  monitor(const monitor&) = delete;
  monitor& operator=(const monitor&) = delete;
  /// Blocks while the event log is flushed. Must not be called from the pool's `on_event`.
  ~monitor();

  /// For `to_json`, `to_prometheus` and `to_card`.
  [[nodiscard]] monitor_snapshot snapshot() const;

  /// Runs a statement on each of `health_options::bases` at once, on a free connection or else a
  /// dedicated one, so it doesn't queue behind requests. A base whose budget has no place for that
  /// passes if it is answering other statements. The check may outlive the monitor.
  [[nodiscard]] net::awaitable<health_report> check_health() const;

  /// Answers a request for `prefix` (the card), or for `figures.json`, `metrics` or `health` below
  /// it. `health` blocks for up to `health_options::timeout`. HEAD is answered as GET is, and the
  /// server leaves the body out.
  [[nodiscard]] http_reply respond(std::string_view method, std::string_view path,
                                   std::string_view prefix = {}) const;

  /// The built-in listener's, or 0.
  [[nodiscard]] std::uint16_t port() const noexcept;

 private:
  class parts;
  std::unique_ptr<parts> parts_;
};

}  // namespace copool
