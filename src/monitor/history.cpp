#include "monitor/history.hpp"

#include <algorithm>
#include <functional>

namespace copool::monitoring {
namespace {

activity activity_of(const base_snapshot& base) {
  activity total{.connects = base.connects, .failed_connects = base.failed_connects};
  for (const label_figures& each : base.labels) total.wait += each.wait;
  return total;
}

activity growth(activity later, const activity& earlier) {
  // A base that was removed and added again between two samples has started from zero.
  if (later.connects < earlier.connects || later.failed_connects < earlier.failed_connects ||
      !std::ranges::equal(later.wait.counts, earlier.wait.counts, std::greater_equal{})) {
    return later;
  }
  later.wait -= earlier.wait;
  later.connects -= earlier.connects;
  later.failed_connects -= earlier.failed_connects;
  return later;
}

}  // namespace

activity& activity::operator+=(const activity& more) noexcept {
  wait += more.wait;
  connects += more.connects;
  failed_connects += more.failed_connects;
  return *this;
}

history::tally& history::tally::operator+=(const tally& more) noexcept {
  samples += more.samples;
  busy += more.busy;
  return *this;
}

history::history(const alert_thresholds& limits, instant now)
    : busy_above_{limits.p95_use},
      whole_window_at_{now + limits.p95_use_window},
      recent_{limits.window},
      use_{limits.p95_use_window} {}

void history::record(const base_snapshot& base, instant now) {
  const activity total = activity_of(base);
  recent_.add(now, growth(total, last_));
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
