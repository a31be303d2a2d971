#pragma once

#include "monitor/rolling.hpp"

#include <copool/inspector.hpp>
#include <copool/monitor/options.hpp>

#include <cstdint>
#include <optional>

namespace copool::monitoring {

// A base's counters, summed over its labels. They only grow, also if it is removed and added again.
struct activity {
  histogram wait{};
  std::uint64_t timeouts = 0;
  std::uint64_t connects = 0;
  std::uint64_t failed_connects = 0;

  activity& operator+=(const activity& more) noexcept;
};

[[nodiscard]] activity activity_of(const base_snapshot& base);
[[nodiscard]] activity operator-(activity later, const activity& earlier) noexcept;

// What the alerts need to remember of a base's samples.
class history {
 public:
  history(const alert_thresholds& limits, const activity& before, instant now);

  void record(const base_snapshot& base, instant now);

  [[nodiscard]] const activity& total() const noexcept { return last_; }
  // Within `alert_thresholds::window`.
  [[nodiscard]] activity recent(instant now) const { return recent_.total(now); }
  // The share of samples with more than `p95_use` in use, once a whole window has been seen.
  [[nodiscard]] std::optional<double> busy_share(instant now) const;

 private:
  struct tally {
    std::uint32_t samples = 0;
    std::uint32_t busy = 0;

    tally& operator+=(const tally& more) noexcept;
  };

  double busy_above_;
  instant whole_window_at_;
  activity last_;
  rolling<activity, 6> recent_;
  rolling<tally, 60> use_;
};

// Whether `part` is more than `share` of a `whole` that isn't zero.
[[nodiscard]] inline bool exceeds(std::uint64_t part, double share, std::uint64_t whole) {
  return whole > 0 && static_cast<double>(part) / static_cast<double>(whole) > share;
}

}  // namespace copool::monitoring
