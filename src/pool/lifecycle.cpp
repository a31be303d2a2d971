#include "pool/lifecycle.hpp"

#include "keeper/clock.hpp"
#include "pool/fleet/replica_watch.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"
#include "pool/waiting.hpp"

#include <atomic>
#include <string>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

constexpr duration poll_interval = 2ms;
constexpr duration flush_timeout = 5s;

// The keeper's answer to whether the bases are ready.
struct survey {
  std::atomic<bool> answered{false};  // Sequentially consistent: publishes the rest.
  bool any_pending = false;
  std::string causes;
  diagnostics first_report;

  void take(pool_state& pool, instant since) {
    pool.members().bases().for_each([&](base& each) {
      if (each.is_removed.get()) return;
      each.terms.is_replica.get() ? ask_replica(each) : ask_primary(each, since);
    });
    answered.store(true);
  }

  // It is worth waiting for, but the pool can serve without it.
  void ask_replica(base& replica) {
    if (replica.as_replica.state.get() != replica_state::health::unknown) return;
    keep_watching(replica, precise_now());
    any_pending = true;
  }

  void ask_primary(base& primary, instant since) {
    const connection_set::readiness state = primary.pooled.check_ready(since);
    if (state == connection_set::readiness::ready) return;
    any_pending = any_pending || state == connection_set::readiness::pending;
    const std::optional<error>& failure = primary.pooled.last_failure();
    causes += (causes.empty() ? "base \"" : "; base \"") + primary.name + "\": ";
    causes += failure ? failure->what() : "the server has not answered yet";
    if (failure && first_report.sqlstate.empty()) first_report = failure->server();
  }
};

}  // namespace

task<void> await_ready(std::shared_ptr<pool_state> pool, duration timeout) {
  const instant since = precise_now();
  for (;;) {
    const auto asked = std::make_shared<survey>();
    const bool is_last = precise_now() >= since + timeout;
    if (pool->is_closing() ||
        !pool->keeps().post([asked, &state = *pool, since] { asked->take(state, since); })) {
      co_return pool_closed();
    }
    do {
      co_await sleep_for(poll_interval);
    } while (!asked->answered.load());
    if (asked->any_pending && !is_last) continue;
    if (asked->causes.empty()) co_return expected<void>{};
    co_return error{errc::connect_failed, "the pool is not ready: " + asked->causes,
                    asked->first_report};
  }
}

task<void> await_close(std::shared_ptr<pool_state> pool, duration grace) {
  const instant cut_off_at = precise_now() + grace;
  pool->begin_close(cut_off_at);
  while (!pool->has_closed() && precise_now() < cut_off_at + pool_state::closing_allowance) {
    co_await sleep_for(poll_interval);
  }
  const instant flushed_by = precise_now() + flush_timeout;
  while (!pool->events().is_flushed() && precise_now() < flushed_by)
    co_await sleep_for(poll_interval);
  co_return expected<void>{};
}

}  // namespace copool::detail
