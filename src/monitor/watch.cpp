#include "monitor/watch.hpp"

#include "monitor/text.hpp"

#include <algorithm>
#include <functional>
#include <tuple>
#include <utility>

namespace copool::monitoring {
namespace {

template <class T>
void append(std::vector<T>& list, std::optional<T> maybe) {
  if (maybe) list.push_back(std::move(*maybe));
}

}  // namespace

void watch::start_from(pool_snapshot figures) {
  for (base_snapshot& each : figures.bases) {
    const base_report base = row_of(std::move(each));
    earlier_[base.name] = activity_of(base);
  }
}

watch::memory& watch::begin_watching(const std::string& base, instant now) {
  const auto before = earlier_.extract(base);
  const history past{limits_, before ? before.mapped() : activity{}, now};
  return bases_.emplace(base, memory{past}).first->second;
}

std::vector<event> watch::sample(pool_snapshot figures, instant now) {
  std::vector<event> events;
  // What is left in it at the end has been removed from the pool.
  std::map<std::string, memory> unseen = std::exchange(bases_, {});

  for (base_snapshot& each : figures.bases) {
    const base_report base = row_of(std::move(each));
    auto kept = unseen.extract(base.name);
    memory& known =
        kept ? bases_.insert(std::move(kept)).position->second : begin_watching(base.name, now);
    known.past.record(base, now);
    report_idle_leases(base, known, events);
    const vitals seen{base, limits_, known.past.recent(now), known.past.busy_share(now)};
    for (std::size_t i = 0; i < rules.size(); ++i) {
      append(events, known.alerts[i].update(rules[i], seen, now));
    }
  }

  for (auto& [name, known] : unseen) {
    earlier_[name] = known.past.total();
    for (std::size_t i = 0; i < rules.size(); ++i) {
      append(events, known.alerts[i].clear(rules[i], name, now));
    }
  }
  std::erase_if(open_transactions_, [&](const auto& each) { return each.second.total(now) == 0; });
  return events;
}

void watch::count(const event& happened, instant now) {
  if (happened.kind != event_kind::open_transaction) return;
  open_transactions_.try_emplace(happened.base, std::chrono::hours{24}).first->second.add(now, 1);
}

monitor_snapshot watch::report(pool_snapshot figures, instant now) const {
  monitor_snapshot whole{.budgets = std::move(figures.budgets)};
  for (base_snapshot& each : figures.bases) {
    base_report& base = whole.bases.emplace_back(row_of(std::move(each)));
    if (const auto found = open_transactions_.find(base.name); found != open_transactions_.end()) {
      base.open_transactions = found->second.total(now);
    }
    const auto known = bases_.find(base.name);
    if (known == bases_.end()) continue;
    const histogram wait = known->second.past.recent(now).wait;
    if (wait.count() > 0) base.wait_p95 = wait.quantile(0.95);
    for (std::size_t i = 0; i < rules.size(); ++i) {
      append(whole.alerts, known->second.alerts[i].active(rules[i], base.name, now));
    }
  }
  std::ranges::sort(whole.alerts, {},
                    [](const alert& each) { return std::tie(each.level, each.base, each.kind); });
  return whole;
}

bool watch::is_idle(const holder& lease) const {
  return lease.idle_in_transaction && *lease.idle_in_transaction >= idle_after_;
}

base_report watch::row_of(base_snapshot figures) const {
  base_report base{std::move(figures)};
  const auto is_probe = [](const auto& each) { return each.label == health_label; };
  std::erase_if(base.labels, is_probe);
  std::erase_if(base.holders, is_probe);
  std::ranges::sort(base.holders, std::greater{}, &holder::age);

  const bool warns = base.hold_warning > std::chrono::milliseconds::zero();
  for (const holder& each : base.holders) {
    const auto age = std::chrono::ceil<std::chrono::milliseconds>(each.age);
    if (each.dedicated) ++base.dedicated;
    if (!each.dedicated && warns && age > base.hold_warning) ++base.long_holds;
    if (is_idle(each)) ++base.idle_in_transaction;
  }
  return base;
}

void watch::report_idle_leases(const base_report& base, memory& known,
                               std::vector<event>& events) const {
  std::set<std::string> labels;
  for (const holder& each : base.holders) {
    if (!is_idle(each) || !labels.insert(each.label).second) continue;
    if (known.idle_labels.contains(each.label)) continue;
    events.push_back({.kind = event_kind::idle_in_transaction,
                      .base = base.name,
                      .label = each.label,
                      .session = each.session,
                      .message = "a lease has been idle inside a transaction for " +
                                 in_words(*each.idle_in_transaction) +
                                 ", and keeps its locks. Commit before waiting for anything else.",
                      .severity = severity::warning});
  }
  known.idle_labels = std::move(labels);
}

}  // namespace copool::monitoring
