#include "monitor/alerts.hpp"

#include "monitor/text.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace copool {
namespace monitoring {
namespace {

std::size_t all_connections(const base_report& base) {
  return base.stats.open + base.stats.overflow_now + base.dedicated;
}

std::string percent(double share) { return std::to_string(std::lround(share * 100)) + '%'; }

// Names the label that has the most leases.
std::string main_holder(const base_report& base) {
  std::map<std::string_view, std::size_t> leases;
  for (const holder& each : base.holders) {
    if (!each.dedicated) ++leases[each.label];
  }
  if (leases.empty()) return {};
  const auto& [label, count] =
      *std::ranges::max_element(leases, {}, [](const auto& each) { return each.second; });
  return "; " + in_quotes(label) + " holds " + std::to_string(count);
}

finding nearly_full(const vitals& seen) {
  const base_stats& stats = seen.base.stats;
  if (!exceeds(stats.in_use, seen.limits.in_use, stats.limit)) return {};
  return std::to_string(stats.in_use) + " of " + counted(stats.limit, "connection") + " in use, " +
         std::to_string(stats.overflow_now) + " overflow, " + std::to_string(stats.waiting) +
         " waiting" + main_holder(seen.base);
}

finding connect_errors(const vitals& seen) {
  const activity& recent = seen.recent;
  if (!exceeds(recent.failed_connects, seen.limits.connect_errors, recent.connects)) return {};
  return std::to_string(recent.failed_connects) + " of " + counted(recent.connects, "connect") +
         " failed in the last " + in_words(seen.limits.window);
}

finding slow_waits(const vitals& seen) {
  const histogram& wait = seen.recent.wait;
  const std::uint64_t asked = wait.count() + seen.recent.timeouts;
  if (exceeds(seen.recent.timeouts, seen.limits.timeouts,
              std::max(asked, seen.limits.min_requests))) {
    return std::to_string(seen.recent.timeouts) + " of " + counted(asked, "request") +
           " got no connection in time" + main_holder(seen.base);
  }
  const auto mean_over = [&](std::uint64_t requests) {
    return wait.sum / static_cast<std::int64_t>(requests);
  };
  if (wait.count() == 0 ||
      mean_over(std::max(wait.count(), seen.limits.min_requests)) <= seen.limits.mean_wait) {
    return {};
  }
  return "the mean wait for a connection is " + in_words(mean_over(wait.count())) +
         main_holder(seen.base);
}

finding leak(const vitals& seen) {
  if (seen.base.long_holds == 0) return {};
  const holder& oldest = *std::ranges::find(seen.base.holders, false, &holder::dedicated);
  return counted(seen.base.long_holds, "lease") + " held for over " +
         in_words(seen.base.hold_warning) + "; the oldest by " + in_quotes(oldest.label) + " for " +
         in_words(oldest.age);
}

finding min_size_too_high(const vitals& seen) {
  const base_stats& stats = seen.base.stats;
  const std::size_t min_size = seen.base.min_size;
  // Any idle connections beyond these are the sweep's to close.
  const std::size_t kept = std::min(stats.idle, min_size - std::min(min_size, stats.in_use));
  if (kept < seen.limits.idle_at_least || !exceeds(kept, seen.limits.idle, stats.open)) return {};
  return std::to_string(stats.idle) + " of " + counted(stats.open, "connection") +
         " idle, with a min_size of " + std::to_string(min_size);
}

finding waits_rising(const vitals& seen) {
  const histogram& wait = seen.recent.wait;
  const auto p95 = wait.quantile(0.95);
  if (wait.count() < seen.limits.min_requests || p95 <= seen.limits.p95_wait) return {};
  return "the p95 wait for a connection is " + in_words(p95) + main_holder(seen.base);
}

finding idle_in_transaction(const vitals& seen) {
  const base_report& base = seen.base;
  if (!exceeds(base.idle_in_transaction, seen.limits.idle_in_transaction, all_connections(base))) {
    return {};
  }
  const holder& longest = *std::ranges::max_element(base.holders, {}, &holder::idle_in_transaction);
  return std::to_string(base.idle_in_transaction) + " of " +
         counted(all_connections(base), "connection") + " idle in a transaction; the longest by " +
         in_quotes(longest.label);
}

finding little_headroom(const vitals& seen) {
  // The p95 is above a level exactly when over 5% of the samples are.
  if (seen.busy_share.value_or(0) <= 0.05) return {};
  return "over " + percent(seen.limits.p95_use) + " of size was in use for " +
         percent(*seen.busy_share) + " of the last " + in_words(seen.limits.p95_use_window);
}

}  // namespace

const std::array<rule, 8> rules{{
    {alert_kind::nearly_full, "nearly_full", alert_level::critical, nearly_full,
     &alert_thresholds::in_use_for,
     "See who holds the connections, and for how long. Raise size only if the holds are short and "
     "the server has room."},
    {alert_kind::connect_errors, "connect_errors", alert_level::critical, connect_errors, nullptr,
     "The connect_failed event has the cause. Check that the server is up, takes the password and "
     "is below max_connections."},
    {alert_kind::slow_waits, "slow_waits", alert_level::warning, slow_waits, nullptr,
     "If hold or statement times have grown, fix that label. If only demand has, raise size, "
     "or the budget if that is used up."},
    {alert_kind::leak, "leak", alert_level::warning, leak, nullptr,
     "Return the lease before slow work that needs no database, or use dedicated() for long jobs."},
    {alert_kind::min_size_too_high, "min_size_too_high", alert_level::warning, min_size_too_high,
     &alert_thresholds::idle_for, "Lower min_size, so that the server gets the connections back."},
    {alert_kind::waits_rising, "waits_rising", alert_level::early, waits_rising,
     &alert_thresholds::p95_wait_for,
     "Requests have begun to queue. Compare the labels' hold times before you raise size."},
    {alert_kind::idle_in_transaction, "idle_in_transaction", alert_level::early,
     idle_in_transaction, &alert_thresholds::idle_in_transaction_for,
     "Commit before waiting for anything else, and set idle_in_transaction_session_timeout."},
    {alert_kind::little_headroom, "little_headroom", alert_level::early, little_headroom, nullptr,
     "Shorten the longest holds, or plan a larger size within what the server can take."},
}};

std::optional<event> alert_state::update(const rule& applied, const vitals& seen, instant now) {
  finding found = applied.check(seen);
  if (!found) {
    found_since_.reset();
    if (now - last_found_ < seen.limits.clear_after) return {};
    return clear(applied, seen.base.name, now);
  }

  last_finding_ = std::move(*found);
  last_found_ = now;
  if (!found_since_) found_since_ = now;
  const bool lasted =
      applied.sustained == nullptr || now - *found_since_ >= seen.limits.*applied.sustained;
  if (raised_at_ || !lasted) return {};

  raised_at_ = now;
  return event{
      .kind = event_kind::alert_raised,
      .base = seen.base.name,
      .message = std::string{applied.name} + " (" + std::string{to_string(applied.level)} +
                 "): " + last_finding_ + ". " + std::string{applied.advice},
      .severity = applied.level == alert_level::critical ? severity::error : severity::warning};
}

std::optional<event> alert_state::clear(const rule& applied, const std::string& base, instant now) {
  if (!raised_at_) return {};
  const auto lasted = now - *raised_at_;
  *this = {};
  return event{.kind = event_kind::alert_cleared,
               .base = base,
               .message = std::string{applied.name} + " is over, after " + in_words(lasted),
               .severity = severity::info};
}

std::optional<alert> alert_state::active(const rule& applied, const std::string& base,
                                         instant now) const {
  if (!raised_at_) return {};
  return alert{.kind = applied.kind,
               .level = applied.level,
               .base = base,
               .finding = last_finding_,
               .advice = std::string{applied.advice},
               .age = now - *raised_at_};
}

}  // namespace monitoring

std::string_view to_string(alert_kind kind) noexcept {
  return monitoring::rules[static_cast<std::size_t>(kind)].name;
}

std::string_view to_string(alert_level level) noexcept {
  constexpr std::array<std::string_view, 3> names{"critical", "warning", "early"};
  return names[static_cast<std::size_t>(level)];
}

}  // namespace copool
