#include <copool/inspector.hpp>

#include "keeper/clock.hpp"
#include "pool/pool_state.hpp"
#include "pool/session.hpp"

#include <copool/pool.hpp>

#include <thread>
#include <utility>

namespace copool::detail {
namespace {

void add_connections(connection_set& set, std::vector<holder>& holders, ledger::totals& sums) {
  for (const slot* each : set.lends().list().slots()) {
    const auto& connection = static_cast<const session&>(*each);
    connection.meter.figures().add_to(sums);
    const slot_state seen = each->state();
    if (!seen.is(phase::held)) continue;
    holder_card::content who = connection.holder.read();
    const instant idle_since = connection.idle_in_transaction_since.get();
    const auto since = [now = precise_now()](instant then) { return std::max(now - then, {}); };
    holders.push_back({.label = std::move(who.label),
                       .session = std::move(who.session),
                       .age = since(seen.stamp()),
                       .idle_in_transaction = idle_since != instant{}
                                                  ? std::optional{since(idle_since)}
                                                  : std::nullopt,
                       .dedicated = set.is_dedicated()});
  }
}

std::optional<base_snapshot> snapshot_of(base& each) {
  if (each.is_removed.get()) return std::nullopt;
  const base_config& config = each.plan->config;
  const bool asked = each.pooled.lends().was_asked() || each.dedicated.lends().was_asked();
  const bool has_tried = !each.pooled.lends().list().slots().empty();
  if (!asked && !has_tried && !config.always_shown) return std::nullopt;

  const std::uint64_t failures = each.connects.failures.get();
  base_snapshot seen{.name = each.name,
                     .replica_of = each.plan->replica_of,
                     .budget = config.budget,
                     .min_size = config.min_size,
                     .max_overflow = config.max_overflow,
                     .idle_timeout = config.idle_timeout,
                     .hold_warning = config.hold_warning,
                     .always_shown = config.always_shown,
                     .asked = asked,
                     .stats = each.pooled.stats(),
                     .connects = each.connects.successes.get() + failures,
                     .failed_connects = failures};
  if (each.as_replica.is_watched.load(std::memory_order_relaxed) &&
      each.as_replica.state.get() != replica_state::health::unknown) {
    seen.replica_usable =
        each.as_replica.is_usable(precise_now(), each.terms.max_replica_lag.get());
  }
  ledger::totals sums;
  each.timeouts.add_to(sums);
  add_connections(each.pooled, seen.holders, sums);
  add_connections(each.dedicated, seen.holders, sums);
  for (auto& [label, figures] : sums) {
    figures.label = label;
    seen.labels.push_back(std::move(figures));
  }
  return seen;
}

}  // namespace
}  // namespace copool::detail

namespace copool {

inspector::inspector(pool& watched, std::function<void(const event&)> on_event)
    : pool_{watched.state_} {
  if (pool_->is_disowned()) throw pool_->closed_error();
  if (on_event) pool_->events().add_tap(this, std::move(on_event));
  pool_->measures().inspectors.fetch_add(1, std::memory_order_relaxed);
}

inspector::~inspector() {
  using namespace std::chrono_literals;
  if (pool_->is_disowned()) return;
  pool_->measures().inspectors.fetch_sub(1, std::memory_order_relaxed);
  const detail::instant limit = detail::precise_now() + 1s;
  while (!pool_->events().is_flushed() && detail::precise_now() < limit)
    std::this_thread::sleep_for(200us);
  pool_->events().remove_tap(this);
}

pool_snapshot inspector::snapshot() const {
  detail::fleet& members = pool_->members();
  const auto locked = members.lock();
  pool_snapshot whole{.budgets = members.budgets()};
  members.bases().for_each([&](detail::base& each) {
    if (auto seen = detail::snapshot_of(each)) whole.bases.push_back(*std::move(seen));
  });
  return whole;
}

std::vector<std::string> inspector::first_bases(std::size_t most) const {
  std::vector<std::string> names;
  pool_->members().bases().for_each([&](const detail::base& each) {
    if (names.size() < most && !each.is_removed.get() && !each.terms.is_replica.get())
      names.push_back(each.name);
  });
  return names;
}

std::shared_ptr<pool> inspector::watched() const {
  return std::shared_ptr<pool>{new pool{pool_, false}};
}

void inspector::raise(event happened) const noexcept { pool_->events().raise(std::move(happened)); }

}  // namespace copool
