#include "pool/base.hpp"

#include "keeper/clock.hpp"
#include "pool/pool_state.hpp"

#include <copool/base.hpp>

#include <utility>

namespace copool::detail {

void base_terms::take(const base_plan& plan) noexcept {
  const base_config& config = plan.config;
  acquire_timeout.set(bounded(config.acquire_timeout));
  query_timeout.set(config.query_timeout);
  reset_session.set(config.reset_session);
  is_replica.set(!plan.replica_of.empty());
  size.set(config.size);
  max_overflow.set(config.max_overflow);
  max_dedicated.set(config.max_dedicated);
  max_shared_queue.set(config.max_shared_queue);
  hold_warning.set(bounded(config.hold_warning));
  ping_timeout.set(bounded(config.ping_timeout));
  max_replica_lag.set(bounded(config.max_replica_lag));
}

base::base(pool_state& owner, std::string unique_name, duration sweep_interval)
    : pool{owner},
      name{std::move(unique_name)},
      pooled{*this, connection_set::purpose::pooled, sweep_interval},
      dedicated{*this, connection_set::purpose::dedicated, sweep_interval},
      connects{*this},
      scouts{*this} {}

void base::adopt(std::shared_ptr<const base_plan> next, budget* within, duration sweep_interval) {
  const bool has_moved = plan && !next->connects_like(*plan);
  plan = std::move(next);
  within_ = within;
  terms.take(*plan);
  scouts.has_other_hosts.set(plan->servers.size() > 1 && connects.follows_primary());
  if (has_moved) leave_server();
  const instant now = precise_now();
  pooled.keeps().change(plan->pooled_rules(sweep_interval), now);
  dedicated.keeps().change(plan->dedicated_rules(sweep_interval), now);
  account& pooled_places = pooled.keeps().places();
  account& dedicated_places = dedicated.keeps().places();
  pooled_places.set_terms({.within = within,
                           .reserved = plan->config.min_size,
                           .expects_work = true,
                           .sibling = &dedicated_places});
  dedicated_places.set_terms({.within = within, .sibling = &pooled_places});
  if (!is_removed.get()) return;
  is_removed.set(false);
  pooled.lends().reopen();
  dedicated.lends().reopen();
}

void base::remove() {
  is_removed.set(true);
  pooled.lends().close();
  dedicated.lends().close();
  leave_server();
  plan.reset();
  // Its connections count until they have closed.
  pooled.keeps().places().set_terms({.within = within_});
}

void base::leave_server() {
  connects.forget_server();
  as_replica.forget();
  retire_connections();
}

void base::retire_connections(const slot* kept) {
  pooled.retire_all(kept);
  dedicated.retire_all(kept);
}

error base::closed_error() const {
  if (pool.is_closing()) return pool.closed_error();
  return {errc::unknown_base, "base \"" + name + "\" has been removed"};
}

void base::raise(event happened) const noexcept {
  happened.base = name;
  pool.events().raise(std::move(happened));
}

}  // namespace copool::detail

std::string_view copool::base_handle::name() const noexcept {
  return base_ != nullptr ? base_->name : std::string_view{};
}
