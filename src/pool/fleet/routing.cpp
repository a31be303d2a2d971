#include "pool/fleet/routing.hpp"

#include "pool/fleet/replica_watch.hpp"
#include "pool/pool_state.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

std::size_t load_of(base& replica) noexcept {
  const lender& lends = replica.pooled.lends();
  const auto held = std::ranges::count_if(
      lends.list().slots(), [](const slot* each) { return each->state().is(phase::held); });
  return static_cast<std::size_t>(held) + lends.waiting() +
         replica.as_replica.shared_reads.load(std::memory_order_relaxed);
}

}  // namespace

base* choose_replica(const base& primary) noexcept {
  const std::span<base* const> replicas = primary.replicas.get();
  if (replicas.empty() || primary.is_removed.get()) return nullptr;
  static constinit thread_local std::size_t rotation = 0;  // Those that are level take turns.
  ++rotation;
  const instant now = coarse_now();
  base* chosen = nullptr;
  std::size_t least = SIZE_MAX;
  for (std::size_t i = 0; i < replicas.size(); ++i) {
    base& each = *replicas[(rotation + i) % replicas.size()];
    keep_watching(each, now);
    if (!each.as_replica.is_usable(now + coarse_lag(), each.terms.max_replica_lag.get())) continue;
    if (const std::size_t load = replicas.size() > 1 ? load_of(each) : 0; load < least) {
      least = load;
      chosen = &each;
    }
  }
  return chosen;
}

bool falls_back(base& replica, const error& failure) noexcept {
  const std::error_code code = failure.code();
  if (code == errc::connect_failed || code == errc::connection_lost) {
    replica.as_replica.state.set(replica_state::health::failing);
    return true;
  }
  // 40001 is how a standby cancels a statement that is in the way of its recovery.
  return code == errc::acquire_timeout || code == errc::unknown_base || code == errc::queue_full ||
         failure.sqlstate() == "40001";
}

task<lease> acquire_by_way_of(base& replica, acquire_request request) {
  connection_set& wanted = request.set();
  connection_set& alike = wanted.is_dedicated() ? replica.dedicated : replica.pooled;
  if (session* claimed = try_claim(alike)) co_return request.fulfil(*claimed);

  const std::shared_ptr<pool_state> kept = replica.pool.shared_from_this();
  const instant deadline = precise_now() + request.timeout();
  expected<lease> conn = co_await acquire<nothrow>(
      request.redirected(alike, replica_timeout(replica, request.timeout())));
  if (conn || !falls_back(replica, conn.error())) co_return conn;
  co_return co_await acquire<nothrow>(request.redirected(wanted, deadline - precise_now()));
}

}  // namespace copool::detail
