#pragma once

#include "core/live.hpp"
#include "pool/connection_set.hpp"
#include "pool/figures/ledger.hpp"
#include "pool/fleet/connector.hpp"
#include "pool/fleet/plan.hpp"
#include "pool/fleet/replica_state.hpp"
#include "pool/fleet/scout.hpp"
#include "pool/shared/pace.hpp"

#include <atomic>
#include <memory>
#include <string>

namespace copool::detail {

class pool_state;

// The part of a base's configuration that requests read.
struct base_terms {
  void take(const base_plan& plan) noexcept;

  live<duration> acquire_timeout;
  live<std::chrono::milliseconds> query_timeout;
  live<bool> reset_session;
  live<bool> is_replica;
  live<std::size_t> size;
  live<std::size_t> max_overflow;
  live<std::size_t> max_dedicated;
  live<std::size_t> max_shared_queue;
  live<duration> hold_warning;
  live<duration> ping_timeout;
  live<duration> max_replica_lag;
};

// One named database. It has no slots, lanes or timers until it is used. It lasts as long as the
// pool, even if it is removed, so that handles stay safe.
class base {
 public:
  base(pool_state& owner, std::string unique_name, duration sweep_interval);

  // These three are for the keeper's thread.
  void adopt(std::shared_ptr<const base_plan> next, budget* within, duration sweep_interval);
  void remove();
  void retire_connections(const slot* kept = nullptr);

  // What its requests get once it lends no more.
  [[nodiscard]] error closed_error() const;
  // Fills in the base's name.
  void raise(event happened) const noexcept;

  pool_state& pool;
  const std::string name;
  base_terms terms;
  live<bool> is_removed;
  // Written by the keeper while the fleet is locked, so either may read it. Null while removed.
  std::shared_ptr<const base_plan> plan;

  connection_set pooled;
  connection_set dedicated;
  connector connects;
  scout scouts;
  replica_list replicas;
  replica_state as_replica;
  pace shared_pace;
  ledger timeouts;

  std::atomic<base*> next_in_pool{nullptr};  // The directory's.

 private:
  void leave_server();

  budget* within_ = nullptr;
};

}  // namespace copool::detail
