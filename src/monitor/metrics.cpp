#include "monitor/text.hpp"

#include <copool/monitor/report.hpp>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <functional>

namespace copool {
namespace monitoring {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;

class exposition {
 public:
  explicit exposition(const monitor_snapshot& figures) : figures_{figures} {}

  // Starts a metric, to which the calls that follow add series.
  exposition& gauge(const char* name, const char* help) {
    return start(name, help, MetricType::Gauge);
  }
  exposition& counter(const char* name, const char* help) {
    return start(name, help, MetricType::Counter);
  }
  exposition& times(const char* name, const char* help) {
    return start(name, help, MetricType::Histogram);
  }

  void series(std::vector<ClientMetric::Label> labels, std::uint64_t value) {
    ClientMetric& added = add(std::move(labels));
    added.gauge.value = added.counter.value = static_cast<double>(value);
  }

  void series(std::vector<ClientMetric::Label> labels, const histogram& times) {
    using seconds = std::chrono::duration<double>;
    ClientMetric::Histogram& added = add(std::move(labels)).histogram;
    added.sample_count = times.count();
    added.sample_sum = seconds{times.sum}.count();
    std::uint64_t so_far = 0;
    for (std::size_t i = 0; i < histogram::bounds.size(); ++i) {
      so_far += times.counts[i];
      added.bucket.push_back(
          {so_far, seconds{std::chrono::microseconds{histogram::bounds[i]}}.count()});
    }
  }

  template <class T>
  void by_base(T base_stats::* field) {
    for (const base_report& base : figures_.bases) series({{"base", base.name}}, base.stats.*field);
  }
  void by_base(const std::function<std::uint64_t(const base_report&)>& value) {
    for (const base_report& base : figures_.bases) series({{"base", base.name}}, value(base));
  }

  template <class T>
  void by_label(T label_figures::* field) {
    for (const base_report& base : figures_.bases) {
      for (const label_figures& each : base.labels) {
        series({{"base", base.name}, {"label", each.label}}, each.*field);
      }
    }
  }

  void by_budget(std::size_t budget_snapshot::* field) {
    for (const budget_snapshot& each : figures_.budgets)
      series({{"budget", each.name}}, each.*field);
  }

  [[nodiscard]] std::string text() {
    std::erase_if(families_, [](const auto& family) { return family.metric.empty(); });
    return prometheus::TextSerializer{}.Serialize(families_);
  }

 private:
  exposition& start(const char* name, const char* help, MetricType type) {
    families_.push_back({std::string{"copool_"} + name, help, type, {}});
    return *this;
  }

  ClientMetric& add(std::vector<ClientMetric::Label> labels) {
    for (auto& each : labels) each.value = readable(each.value);
    ClientMetric& added = families_.back().metric.emplace_back();
    added.label = std::move(labels);
    return added;
  }

  const monitor_snapshot& figures_;
  std::vector<prometheus::MetricFamily> families_;
};

void expose_requests(exposition& out) {
  out.times("wait_seconds", "Time that requests waited for the connection they got.")
      .by_label(&label_figures::wait);
  out.times("hold_seconds", "Time that returned leases were held.").by_label(&label_figures::hold);
  out.times("statement_seconds", "Time that statements took.").by_label(&label_figures::statement);
  out.counter("timeouts_total", "Requests that got no connection in time.")
      .by_label(&label_figures::timeouts);
  out.gauge("waiting", "Requests without a connection.").by_base(&base_stats::waiting);
  out.gauge("long_holds", "Leases held past hold_warning.").by_base(&base_report::long_holds);
  out.gauge("idle_in_transaction", "Leases idle inside a transaction.")
      .by_base(&base_report::idle_in_transaction);
  out.gauge("open_transaction_warnings", "Transactions left unfinished in the last 24 hours.")
      .by_base(&base_report::open_transactions);
}

void expose_connections(exposition& out) {
  out.gauge("connections_in_use", "Connections within size that are lent.")
      .by_base(&base_stats::in_use);
  out.gauge("connections_idle", "Connections within size that are open and not lent.")
      .by_base(&base_stats::idle);
  out.gauge("connections_overflow", "Overflow connections that are open.")
      .by_base(&base_stats::overflow_now);
  out.gauge("connections_dedicated", "Dedicated connections that are lent.")
      .by_base(&base_report::dedicated);
  out.gauge("connections_limit", "The base's size.").by_base(&base_stats::limit);
  out.gauge("connections_min", "The base's min_size.").by_base(&base_report::min_size);
  out.gauge("connections_peak", "The most connections lent at once, overflow included.")
      .by_base(&base_stats::peak);
  out.counter("connects_total", "Attempts to connect.").by_base(&base_report::connects);
  out.counter("connect_failures_total", "Attempts to connect that failed.")
      .by_base(&base_report::failed_connects);
  out.counter("overflows_total", "Overflow connections opened.")
      .by_base(&base_stats::overflow_total);
  out.counter("evictions_total", "Connections closed as idle, too old or broken.")
      .by_base(&base_stats::evicted);
  out.gauge("budget_used", "Connections that count against a budget.")
      .by_budget(&budget_snapshot::used);
  out.gauge("budget_limit", "Connections that a budget allows.").by_budget(&budget_snapshot::limit);
}

void expose_state(exposition& out, const monitor_snapshot& figures) {
  out.gauge("replica_usable", "Whether a replica is serving requests.");
  for (const base_report& base : figures.bases) {
    if (base.replica_usable) out.series({{"base", base.name}}, *base.replica_usable ? 1U : 0U);
  }
  out.gauge("alert_active", "Alerts that are raised in the process.");
  for (const alert& each : figures.alerts) {
    out.series({{"base", each.base},
                {"alert", std::string{to_string(each.kind)}},
                {"level", std::string{to_string(each.level)}}},
               1U);
  }
  if (const auto& log = figures.event_log) {
    out.gauge("event_log_working", "Whether the event log can reach its table.")
        .series({}, log->problem.empty() ? 1U : 0U);
    out.counter("event_log_written_total", "Events written.").series({}, log->written);
    out.counter("event_log_dropped_total", "Events lost to the log.").series({}, log->dropped);
  }
}

}  // namespace
}  // namespace monitoring

std::string to_prometheus(const monitor_snapshot& figures) {
  monitoring::exposition out{figures};
  monitoring::expose_requests(out);
  monitoring::expose_connections(out);
  monitoring::expose_state(out, figures);
  return out.text();
}

}  // namespace copool
