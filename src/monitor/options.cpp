#include "monitor/options.hpp"

#include "monitor/text.hpp"

#include <copool/error.hpp>

namespace copool::monitoring {
namespace {

using std::chrono::milliseconds;

// Keeps every sum of times far from overflow.
constexpr std::chrono::hours longest_time{24 * 365 * 10};

void require(bool holds, std::string_view field, std::string_view demand) {
  if (holds) return;
  throw error{errc::bad_config,
              "the monitor's " + std::string{field} + " must " + std::string{demand}};
}

void require_share(double share, std::string_view field) {
  require(share >= 0 && share <= 1, field, "be a share from 0 to 1");
}

void require_time(std::chrono::duration<double> time, std::string_view field,
                  milliseconds least = {}) {
  require(time >= least && time <= longest_time, field,
          "be from " + in_words(least) + " to 10 years");
}

void require_name(const std::string& name, std::string_view field) {
  require(name.size() <= 63 && readable(name) == name, field, "be up to 63 bytes of plain text");
}

void check(const alert_thresholds& limits) {
  require_share(limits.in_use, "alerts.in_use");
  require_share(limits.connect_errors, "alerts.connect_errors");
  require_share(limits.timeouts, "alerts.timeouts");
  require_share(limits.idle, "alerts.idle");
  require_share(limits.idle_in_transaction, "alerts.idle_in_transaction");
  require_share(limits.p95_use, "alerts.p95_use");
  require_time(limits.in_use_for, "alerts.in_use_for");
  require_time(limits.mean_wait, "alerts.mean_wait");
  require_time(limits.idle_for, "alerts.idle_for");
  require_time(limits.p95_wait, "alerts.p95_wait");
  require_time(limits.p95_wait_for, "alerts.p95_wait_for");
  require_time(limits.idle_in_transaction_for, "alerts.idle_in_transaction_for");
  require_time(limits.p95_use_window, "alerts.p95_use_window", milliseconds{1});
  require_time(limits.window, "alerts.window", milliseconds{1});
  require_time(limits.clear_after, "alerts.clear_after");
}

void check(const event_log_options& log) {
  require(!log.base.name.empty(), "event_log.base", "be set");
  require(!log.table.empty(), "event_log.table", "be set");
  require_name(log.table, "event_log.table");
  require_name(log.schema, "event_log.schema");
  require_time(log.retention, "event_log.retention", std::chrono::hours{24});
  require(log.max_buffered > 0, "event_log.max_buffered", "be positive");
  require_time(log.write_interval, "event_log.write_interval", milliseconds{1});
  require_time(log.flush_timeout, "event_log.flush_timeout");
}

}  // namespace

monitor_options validated(monitor_options options) {
  check(options.alerts);
  if (options.event_log) check(*options.event_log);
  require(options.health.most_bases > 0, "health.most_bases", "be positive");
  require_time(options.health.timeout, "health.timeout", milliseconds{1});
  require_time(options.idle_in_transaction_after, "idle_in_transaction_after");
  require_time(options.sample_interval, "sample_interval", milliseconds{1});
  return options;
}

}  // namespace copool::monitoring
