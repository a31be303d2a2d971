#include "monitor/history.hpp"

namespace copool::monitoring {

activity activity_of(const base_snapshot& base) {
  activity total{.connects = base.connects, .failed_connects = base.failed_connects};
  for (const label_figures& each : base.labels) {
    total.wait += each.wait;
    total.timeouts += each.timeouts;
  }
  return total;
}

activity operator-(activity later, const activity& earlier) noexcept {
  later.wait -= earlier.wait;
  later.timeouts -= earlier.timeouts;
  later.connects -= earlier.connects;
  later.failed_connects -= earlier.failed_connects;
  return later;
}

activity& activity::operator+=(const activity& more) noexcept {
  wait += more.wait;
  timeouts += more.timeouts;
  connects += more.connects;
  failed_connects += more.failed_connects;
  return *this;
}

history::tally& history::tally::operator+=(const tally& more) noexcept {
  samples += more.samples;
  busy += more.busy;
  return *this;
}

history::history(const alert_thresholds& limits, const activity& before, instant now)
    : busy_above_{limits.p95_use},
      whole_window_at_{now + limits.p95_use_window},
      last_{before},
      recent_{limits.window},
      use_{limits.p95_use_window} {}

void history::record(const base_snapshot& base, instant now) {
  const activity total = activity_of(base);
  recent_.add(now, total - last_);
  last_ = total;
  const bool busy = exceeds(base.stats.in_use, busy_above_, base.stats.limit);
  use_.add(now, {.samples = 1, .busy = busy ? 1U : 0U});
}

std::optional<double> history::busy_share(instant now) const {
  const tally seen = use_.total(now);
  if (now < whole_window_at_ || seen.samples == 0) return {};
  return static_cast<double>(seen.busy) / seen.samples;
}

}  // namespace copool::monitoring
