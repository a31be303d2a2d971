#pragma once

#include "monitor/alerts.hpp"
#include "monitor/history.hpp"

#include <copool/monitor/options.hpp>
#include <copool/monitor/report.hpp>

#include <array>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace copool::monitoring {

// The health check's requests have this label, and are left out of the figures.
inline constexpr std::string_view health_label = "copool health check";

// Turns a series of snapshots into reports and events. It has no clock, thread or lock.
class watch {
 public:
  watch(const alert_thresholds& limits, std::chrono::milliseconds idle_after)
      : limits_{limits}, idle_after_{idle_after} {}

  // What these count is the past, and raises no alert.
  void start_from(pool_snapshot figures);
  // Gives the events that this sample causes.
  [[nodiscard]] std::vector<event> sample(pool_snapshot figures, instant now);
  void count(const event& happened, instant now);

  [[nodiscard]] monitor_snapshot report(pool_snapshot figures, instant now) const;

 private:
  struct memory {
    history past;
    std::array<alert_state, rules.size()> alerts{};
    // Those that have been reported, and still have a lease idle in a transaction.
    std::set<std::string> idle_labels{};
  };

  [[nodiscard]] memory& begin_watching(const std::string& base, instant now);
  [[nodiscard]] bool is_idle(const holder& lease) const;
  [[nodiscard]] base_report row_of(base_snapshot figures) const;
  void report_idle_leases(const base_report& base, memory& known, std::vector<event>& events) const;

  alert_thresholds limits_;
  std::chrono::milliseconds idle_after_;
  std::map<std::string, memory> bases_;
  // The counters of bases from before they were watched, or from when they were removed.
  std::map<std::string, activity> earlier_;
  std::map<std::string, rolling<std::uint32_t, 96>> open_transactions_;
};

}  // namespace copool::monitoring
