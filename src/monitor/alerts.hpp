#pragma once

#include "monitor/history.hpp"

#include <copool/monitor/options.hpp>
#include <copool/monitor/report.hpp>

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace copool::monitoring {

// What a rule judges.
struct vitals {
  const base_report& base;
  const alert_thresholds& limits;
  activity recent;
  std::optional<double> busy_share;
};

// What is wrong, if anything.
using finding = std::optional<std::string>;

// copool.rules.yml has the same for Prometheus.
struct rule {
  alert_kind kind;
  std::string_view name;
  alert_level level;
  finding (*check)(const vitals&);
  // For how long the check must find something. Null: once is enough.
  std::chrono::milliseconds alert_thresholds::* sustained;
  std::string_view advice;
};

// In the order of alert_kind.
extern const std::array<rule, 8> rules;

// One rule on one base.
class alert_state {
 public:
  // Gives the event, if this sample raises or clears the alert.
  std::optional<event> update(const rule& applied, const vitals& seen, instant now);
  std::optional<event> clear(const rule& applied, const std::string& base, instant now);
  [[nodiscard]] std::optional<alert> active(const rule& applied, const std::string& base,
                                            instant now) const;

 private:
  std::optional<instant> found_since_;
  std::optional<instant> raised_at_;
  instant last_found_;
  std::string last_finding_;
};

}  // namespace copool::monitoring
