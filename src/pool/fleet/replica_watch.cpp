#include "pool/fleet/replica_watch.hpp"

#include "pool/acquire.hpp"
#include "pool/pool_state.hpp"
#include "pool/turn.hpp"
#include "pool/waiting.hpp"

#include <asio/co_spawn.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;
using health = replica_state::health;
using objection = replica_state::objection;

// How long checks go on after the last request, unless they could take places in a budget.
constexpr duration watched_for = 10min;
constexpr duration shortest_check_interval = 20ms;
constexpr duration longest_check_interval = 1s;

// After a restart, what a standby has received stays at the start of a segment until more arrives.
// So its position is the greater of that and what it has replayed.
constexpr const char* primary_position_sql = R"(
  SELECT is_standby,
         (CASE WHEN is_standby THEN greatest(pg_catalog.pg_last_wal_receive_lsn(),
                                             pg_catalog.pg_last_wal_replay_lsn())
               ELSE pg_catalog.pg_current_wal_flush_lsn() END - '0/0')::int8
  FROM pg_catalog.pg_is_in_recovery() AS is_standby)";

// It needs no privilege: anyone sees whether there is a row for the WAL receiver.
constexpr const char* standing_sql = R"(
  SELECT pg_catalog.pg_is_in_recovery(),
         EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver
                 WHERE coalesce(status, 'streaming') = 'streaming'),
         coalesce(received <= replayed, false),
         coalesce(greatest(received, replayed) - '0/0', 0)::int8,
         extract(epoch FROM pg_catalog.clock_timestamp()
                            - pg_catalog.pg_last_xact_replay_timestamp())::float8
  FROM pg_catalog.pg_last_wal_receive_lsn() AS received,
       pg_catalog.pg_last_wal_replay_lsn() AS replayed)";

struct standing {
  bool is_standby = false;
  bool is_connected = false;
  bool has_replayed_all = false;
  std::int64_t position = 0;
  std::optional<double> seconds_since_commit;
};

// It takes its turn among the base's requests, so it needs no connection of its own.
task<result> ask_server(connection_set& target, const char* sql) {
  const auto timeout =
      std::chrono::ceil<std::chrono::milliseconds>(target.owner().terms.ping_timeout.get());
  expected<lease> conn =
      co_await acquire<nothrow>(acquire_request::of_pool(target, "replica check", timeout));
  if (!conn) co_return conn.error();
  const ticket access = ticket_of(*conn);
  const statement asked{sql};
  const request work{.statements = {&asked, 1}};
  turn mine{access, timeout};
  const expected<void> entered = co_await mine.enter();
  if (!entered) co_return entered.error();
  const expected<progress> ended = co_await mine.perform(&work);
  if (ended.code() == errc::query_timeout) co_return error{ended.code(), "it does not answer"};
  if (!ended) co_return ended.error();
  co_return std::move(mine.talk().results().front());
}

// One coroutine on the keeper's loop, for one replica.
class replica_watch {
 public:
  explicit replica_watch(base& replica) noexcept : base_{replica}, known_{replica.as_replica} {}

  static net::awaitable<void> run(base& replica) {
    replica_watch watch{replica};
    for (instant checked_at{}; watch.is_wanted_since(checked_at);) {
      co_await watch.check();
      checked_at = precise_now();
      co_await sleep_for(
          std::clamp(watch.most_lag() / 4, shortest_check_interval, longest_check_interval));
    }
  }

 private:
  [[nodiscard]] duration most_lag() const noexcept { return base_.terms.max_replica_lag.get(); }

  [[nodiscard]] bool is_wanted_since(instant checked_at) const noexcept {
    if (base_.pooled.lends().is_closed() || !base_.terms.is_replica.get()) return false;
    return known_.wanted_at.get() + (base_.plan->config.budget.empty() ? watched_for : 0s) >=
           checked_at;
  }

  void note_current(instant time) noexcept {
    known_.current_at.set(std::max(known_.current_at.get(), time));
  }

  net::awaitable<void> check() {
    const instant asked_at = precise_now();
    const expected<result> answer = co_await ask_server(base_.pooled, standing_sql);
    const expected<standing> seen =
        answer ? expected<standing>{answer->as<standing>()[0]} : answer.error();
    if (seen && seen->seconds_since_commit) {
      const std::chrono::duration<double> behind{std::clamp(*seen->seconds_since_commit, 0.0, 1e9)};
      note_current(asked_at - std::chrono::duration_cast<duration>(behind));
    }
    if (seen && seen->is_connected && seen->has_replayed_all &&
        known_.current_at.get() < asked_at - (most_lag() / 2)) {
      const bool is_quiet = co_await is_primary_quiet(seen->position);
      if (is_quiet) note_current(asked_at);
    }
    if (base_.pooled.lends().is_closed()) co_return;

    // One that is only busy stays usable for as long as its last answer vouches for it.
    const bool is_busy = seen.code() == errc::acquire_timeout && base_.pooled.stats().in_use > 0 &&
                         known_.state.get() == health::answering;
    known_.state.set(is_busy || (seen && seen->is_standby) ? health::answering : health::failing);
    if (!is_busy || known_.reported == objection::none) report(seen);
  }

  // Each change of reason is news, or the log would go on blaming one that has passed.
  void report(const expected<standing>& seen) {
    const bool is_skipped = !known_.is_usable(precise_now(), most_lag());
    const auto [kind, words] = objection_to(seen);
    const objection present = is_skipped ? kind : objection::none;
    if (present == std::exchange(known_.reported, present)) return;
    base_.raise({.kind = event_kind::replica,
                 .message = is_skipped ? std::string{"the replica is being skipped: "} + words
                                       : "the replica is in use again",
                 .severity = is_skipped ? severity::warning : severity::info});
  }

  // A replica can't tell a quiet primary from a dead link, or from one that has been replaced. So
  // its word is taken only when the primary can't be asked.
  net::awaitable<bool> is_primary_quiet(std::int64_t reached) {
    const bool nothing_arrived = std::exchange(reached_, reached) == reached;
    base* primary = base_.plan ? base_.pool.members().find(base_.plan->replica_of) : nullptr;
    if (primary == nullptr) co_return false;
    expected<result> position = co_await ask_server(primary->pooled, primary_position_sql);
    const bool is_busy =
        position.code() == errc::acquire_timeout && primary->pooled.stats().in_use > 0;
    if (is_busy) position = co_await ask_server(primary->dedicated, primary_position_sql);
    if (!position) co_return nothing_arrived && !is_busy;
    const auto [is_standby, written] = position->as<bool, std::int64_t>()[0];
    // A standby can be overtaken. A replica that is ahead of a true primary follows another.
    co_return is_standby ? reached >= written : reached == written;
  }

  [[nodiscard]] static std::pair<objection, const char*> objection_to(
      const expected<standing>& seen) {
    if (!seen) return {objection::no_answer, seen.error().what()};
    if (!seen->is_standby) return {objection::no_standby, "it is no standby"};
    if (!seen->is_connected) return {objection::disconnected, "it is not connected to its primary"};
    return {objection::lagging, "it is more than max_replica_lag behind"};
  }

  base& base_;
  replica_state& known_;
  std::optional<std::int64_t> reached_;
};

}  // namespace

void keep_watching(base& replica, instant now) noexcept {
  replica_state& known = replica.as_replica;
  if (now > known.wanted_at.get() + 10ms) known.wanted_at.set(now);
  if (known.is_watched.load(std::memory_order_relaxed) ||
      known.is_watched.exchange(true, std::memory_order_relaxed))
    return;
  replica.pool.keeps().post([&replica, &known] {
    net::co_spawn(replica.pool.keeps().executor(), replica_watch::run(replica),
                  [&known](const std::exception_ptr&) {
                    known.is_watched.store(false, std::memory_order_relaxed);
                  });
  });
}

}  // namespace copool::detail
