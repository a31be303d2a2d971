#include "pool/fleet/replica_watch.hpp"

#include "pool/acquire.hpp"
#include "pool/pool_state.hpp"
#include "pool/turn.hpp"
#include "pool/waiting.hpp"

#include <asio/co_spawn.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;
using health = replica_state::health;

constexpr duration watched_for = 10min;
constexpr duration longest_check_interval = 1s;
// How long nothing must arrive for the primary to count as quiet.
constexpr duration quiet_interval = 20ms;

// It needs no privilege: anyone sees whether there is a row for the WAL receiver.
constexpr const char* standing_sql = R"(
  SELECT pg_catalog.pg_is_in_recovery(),
         EXISTS (SELECT FROM pg_catalog.pg_stat_wal_receiver
                 WHERE coalesce(status, 'streaming') = 'streaming'),
         coalesce(received <= pg_catalog.pg_last_wal_replay_lsn(), false),
         coalesce(received::text, ''),
         extract(epoch FROM pg_catalog.clock_timestamp()
                            - pg_catalog.pg_last_xact_replay_timestamp())::float8
  FROM pg_catalog.pg_last_wal_receive_lsn() AS received)";

struct standing {
  bool is_standby = false;
  bool is_connected = false;
  bool has_replayed_all = false;
  std::string received;
  std::optional<double> seconds_since_commit;
};

// It takes its turn among the replica's requests, so it needs no connection of its own.
task<standing> ask_standing(base& replica) {
  const auto timeout =
      std::chrono::ceil<std::chrono::milliseconds>(replica.terms.ping_timeout.get());
  expected<lease> conn =
      co_await acquire<nothrow>(acquire_request::of_pool(replica.pooled, "replica check", timeout));
  if (!conn) co_return conn.error();
  const ticket access = ticket_of(*conn);
  const statement asked{standing_sql};
  const request work{.statements = {&asked, 1}};
  turn mine{access, timeout};
  const expected<void> entered = co_await mine.enter();
  if (!entered) co_return entered.error();
  const expected<progress> ended = co_await mine.perform(&work);
  if (ended.code() == errc::query_timeout) co_return error{ended.code(), "it does not answer"};
  if (!ended) co_return ended.error();
  co_return mine.talk().results().front().as<standing>()[0];
}

// One coroutine on the keeper's loop, for one replica.
class replica_watch {
 public:
  explicit replica_watch(base& replica) noexcept : base_{replica}, known_{replica.as_replica} {}

  static net::awaitable<void> run(base& replica) {
    replica_watch watch{replica};
    while (!replica.pooled.lends().is_closed() && replica.terms.is_replica.get() &&
           precise_now() < replica.as_replica.wanted_at.get() + watched_for) {
      co_await watch.check();
      co_await sleep_for(std::clamp(watch.most_lag() / 4, quiet_interval, longest_check_interval));
    }
  }

 private:
  [[nodiscard]] duration most_lag() const noexcept { return base_.terms.max_replica_lag.get(); }
  [[nodiscard]] bool is_current() const noexcept {
    return known_.current_at.get() >= precise_now() - most_lag();
  }

  net::awaitable<void> check() {
    instant asked_at = precise_now();
    expected<standing> seen = co_await ask_standing(base_);
    if (seen) note(*seen, asked_at);
    if (seen && seen->has_replayed_all && !is_current()) {
      co_await sleep_for(quiet_interval);
      asked_at = precise_now();
      seen = co_await ask_standing(base_);
      if (seen) note(*seen, asked_at);
    }

    // One that is only busy stays usable for as long as its last answer vouches for it.
    const bool is_busy = seen.code() == errc::acquire_timeout && base_.pooled.stats().in_use > 0 &&
                         known_.state.get() == health::answering;
    known_.state.set(is_busy || (seen && seen->is_standby) ? health::answering : health::failing);
    const bool is_usable = known_.is_usable(precise_now(), most_lag());
    if (is_usable == std::exchange(was_usable_, is_usable) || base_.pooled.lends().is_closed())
      co_return;
    base_.raise({.kind = event_kind::replica,
                 .message = is_usable ? "the replica is in use again"
                                      : "the replica is being skipped: " + objection(seen),
                 .severity = is_usable ? severity::info : severity::warning});
  }

  void note(const standing& seen, instant asked_at) {
    const bool is_quiet = std::exchange(received_, seen.received) == seen.received;
    instant current = instant::min();
    if (seen.is_connected && seen.has_replayed_all && is_quiet) {
      current = asked_at;
    } else if (seen.seconds_since_commit) {
      const std::chrono::duration<double> behind{std::clamp(*seen.seconds_since_commit, 0.0, 1e9)};
      current = asked_at - std::chrono::duration_cast<duration>(behind);
    }
    known_.current_at.set(std::max(known_.current_at.get(), current));
  }

  [[nodiscard]] static std::string objection(const expected<standing>& seen) {
    if (!seen) return seen.error().what();
    if (!seen->is_standby) return "it is no standby";
    return seen->is_connected ? "it is more than max_replica_lag behind"
                              : "it is not connected to its primary";
  }

  base& base_;
  replica_state& known_;
  std::optional<std::string> received_;
  bool was_usable_ = true;
};

}  // namespace

void keep_watching(base& replica, instant now) noexcept {
  replica_state& known = replica.as_replica;
  if (now > known.wanted_at.get() + 1s) known.wanted_at.set(now);
  if (known.is_watched.load(std::memory_order_relaxed) ||
      known.is_watched.exchange(true, std::memory_order_relaxed))
    return;
  replica.pool.keeps().post([&replica, &known] {
    known.forget();
    net::co_spawn(replica.pool.keeps().executor(), replica_watch::run(replica),
                  [&known](const std::exception_ptr&) {
                    known.forget();
                    known.is_watched.store(false, std::memory_order_relaxed);
                  });
  });
}

}  // namespace copool::detail
