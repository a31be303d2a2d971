#include "monitor/text.hpp"

#include <copool/config.hpp>
#include <copool/monitor/report.hpp>

#include <nlohmann/json.hpp>

namespace copool {
namespace monitoring {
namespace {

using json = nlohmann::ordered_json;

// Takes any unit, since a very long time-out would overflow nanoseconds.
double in_seconds(std::chrono::duration<double> time) { return time.count(); }

json seconds_or_null(const std::optional<std::chrono::nanoseconds>& time) {
  return time ? json(in_seconds(*time)) : json();
}

json json_of(const histogram& times) {
  return {{"count", times.count()},
          {"sum", in_seconds(times.sum)},
          {"p50", in_seconds(times.quantile(0.5))},
          {"p95", in_seconds(times.quantile(0.95))},
          {"p99", in_seconds(times.quantile(0.99))},
          {"buckets", times.counts}};
}

json json_of(const label_figures& figures) {
  return {{"label", readable(figures.label)},
          {"wait", json_of(figures.wait)},
          {"hold", json_of(figures.hold)},
          {"statement", json_of(figures.statement)},
          {"timeouts", figures.timeouts}};
}

json json_of(const holder& lease) {
  return {{"label", readable(lease.label)},
          {"session", readable(lease.session)},
          {"age", in_seconds(lease.age)},
          {"idle_in_transaction", seconds_or_null(lease.idle_in_transaction)},
          {"dedicated", lease.dedicated}};
}

json json_of(const budget_snapshot& budget) {
  return {{"name", readable(budget.name)}, {"limit", budget.limit}, {"used", budget.used}};
}

json json_of(const alert& active) {
  return {{"name", to_string(active.kind)}, {"level", to_string(active.level)},
          {"base", readable(active.base)},  {"finding", readable(active.finding)},
          {"advice", active.advice},        {"age", in_seconds(active.age)}};
}

json json_of(const event_log_status& log) {
  return {{"written", log.written},
          {"dropped", log.dropped},
          {"buffered", log.buffered},
          {"problem", readable(log.problem)}};
}

json json_of(const base_health& base) {
  return {{"name", readable(base.name)},
          {"healthy", base.problem.empty()},
          {"problem", readable(base.problem)},
          {"time", in_seconds(base.time)}};
}

json json_of(const base_report& base);

template <class T>
json json_of(const std::vector<T>& items) {
  json list = json::array();
  for (const T& each : items) list.push_back(json_of(each));
  return list;
}

json json_of(const base_report& base) {
  const base_stats& stats = base.stats;
  return {{"name", readable(base.name)},
          {"replica_of", readable(base.replica_of)},
          {"replica_usable", base.replica_usable ? json(*base.replica_usable) : json()},
          {"budget", readable(base.budget)},
          {"min_size", base.min_size},
          {"max_overflow", base.max_overflow == unlimited ? json() : json(base.max_overflow)},
          {"idle_timeout", in_seconds(base.idle_timeout)},
          {"hold_warning", in_seconds(base.hold_warning)},
          {"in_use", stats.in_use},
          {"idle", stats.idle},
          {"open", stats.open},
          {"limit", stats.limit},
          {"waiting", stats.waiting},
          {"overflow_now", stats.overflow_now},
          {"overflow_since_sweep", stats.overflow_since_sweep},
          {"overflow_total", stats.overflow_total},
          {"peak", stats.peak},
          {"created", stats.created},
          {"closed", stats.closed},
          {"validated", stats.validated},
          {"evicted", stats.evicted},
          {"timeouts", stats.timeouts},
          {"errors", stats.errors},
          {"connects", base.connects},
          {"failed_connects", base.failed_connects},
          {"wait_p95", seconds_or_null(base.wait_p95)},
          {"dedicated", base.dedicated},
          {"long_holds", base.long_holds},
          {"idle_in_transaction", base.idle_in_transaction},
          {"open_transactions", base.open_transactions},
          {"holders", json_of(base.holders)},
          {"labels", json_of(base.labels)}};
}

json bucket_bounds() {
  json bounds = json::array();
  for (const auto bound : histogram::bounds) {
    bounds.push_back(in_seconds(std::chrono::microseconds{bound}));
  }
  return bounds;
}

}  // namespace
}  // namespace monitoring

std::string to_json(const monitor_snapshot& figures) {
  using monitoring::json;
  using monitoring::json_of;
  // The bases are last, since an ordered object copies its members as it grows.
  return json{{"budgets", json_of(figures.budgets)},
              {"alerts", json_of(figures.alerts)},
              {"counts_all_processes", figures.counts_all_processes},
              {"event_log", figures.event_log ? json_of(*figures.event_log) : json()},
              {"bucket_bounds", monitoring::bucket_bounds()},
              {"bases", json_of(figures.bases)}}
      .dump();
}

std::string to_json(const health_report& health) {
  return monitoring::json{{"healthy", health.healthy()},
                          {"bases", monitoring::json_of(health.bases)}}
      .dump();
}

}  // namespace copool
