#include "pool/fleet/connector.hpp"

#include "core/counted_in.hpp"
#include "keeper/clock.hpp"
#include "pool/base.hpp"
#include "pool/pool_state.hpp"
#include "pool/session.hpp"

#include <exception>
#include <future>
#include <stdexcept>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// A read-only connection to a base that took writes is a stopgap, while its name may be moving.
constexpr duration stopgap_lifetime = 1s;
// Each takes a thread for as long as it hangs, and other work needs those too.
constexpr std::size_t most_password_calls_for_base = 32;
constexpr std::size_t most_password_calls = 512;
std::atomic<std::size_t> all_password_calls{0};

// On a thread of its own, so that a provider that hangs costs no slot.
std::string ask_for_password(const std::shared_ptr<const base_plan>& plan, pool_state& pool,
                             std::atomic<std::size_t>& calls) {
  const auto counts =
      std::make_shared<std::pair<counted_in, counted_in>>(calls, all_password_calls);
  if (counts->first.ahead >= most_password_calls_for_base ||
      counts->second.ahead >= most_password_calls)
    throw std::runtime_error{"earlier calls of the password callback have not returned"};
  using reply = std::pair<bool, std::string>;  // Whether the text is a password or a failure.
  const auto call = std::make_shared<std::packaged_task<reply()>>([plan] {
    reply given{false, "it threw"};
    try {
      given = {true, plan->config.password()};
    } catch (const std::exception& failure) {
      given.second = failure.what();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the reply says so.
    }
    return given;
  });
  std::future<reply> answer = call->get_future();
  // The count is in the base, and so must end before the pool's memory does.
  pool.errand_threads().run(
      [call, kept = std::pair{pool.shared_from_this(), counts}] { (*call)(); });

  const instant deadline = precise_now() + plan->parameters.timeout();
  while (answer.wait_for(20ms) != std::future_status::ready) {
    if (pool.is_closing() || precise_now() >= deadline)
      throw std::runtime_error{"the password callback did not return in time"};
  }
  auto [is_password, text] = answer.get();
  if (!is_password) throw std::runtime_error{"the password callback failed: " + text};
  return std::move(text);
}

}  // namespace

bool connector::wants_primary() const noexcept {
  const std::string& kind = base_.plan->parameters.wanted_kind();
  return base_.plan->replica_of.empty() &&
         (kind.empty() || kind == "read-write" || kind == "primary");
}

// Hosts that share the load are all primaries, and none takes another's place.
bool connector::follows_primary() const noexcept {
  return wants_primary() && !base_.plan->parameters.balances_load();
}

std::function<connect_outcome()> connector::prepare(dial_purpose purpose) {
  if (!base_.plan) {
    return
        [why = base_.closed_error()] { return connect_failure{.cause = why, .permanent = true}; };
  }
  const dial_order order{.parameters = base_.plan->parameters,
                         .password = {},
                         .favourite = known_ ? std::optional{known_->favourite} : std::nullopt,
                         .purpose = purpose,
                         .wants_primary = wants_primary(),
                         .stop = base_.pool.closing_descriptor(),
                         .statement_cache_size = base_.plan->config.statement_cache_size};
  return [order, plan = base_.plan, &pool = base_.pool,
          &calls = password_calls_]() -> connect_outcome {
    try {
      dial_order complete = order;
      if (plan->config.password) complete.password = ask_for_password(plan, pool, calls);
      return open_connection(plan->config, complete);
    } catch (const std::exception& failure) {
      return failed_connect(failure.what(), false);
    }
  };
}

void connector::announce(std::string message) const noexcept {
  base_.raise(
      {.kind = event_kind::failover, .message = std::move(message), .severity = severity::warning});
}

void connector::note_success(session& opened, const server_facts& server) {
  successes.add(1);
  // It may have been begun before a change or a failover, and then shows nothing of the present.
  if (opened.state().has(mark::retiring) || !base_.plan) return;
  base_.pool.members().check_capacity(base_, server);
  follow(server, &opened);
  if (wants_primary() && !server.is_writable && known_->primary)
    opened.set.keeps().retire_by(opened, precise_now() + stopgap_lifetime);
}

bool connector::follow(const server_facts& server, const slot* kept) {
  if (!base_.plan) return false;
  if (!known_) known_ = std::make_unique<memory>();
  known_->favourite = server.place;
  if (!follows_primary() || !server.is_writable) return false;

  const std::optional<server_facts> before = std::exchange(known_->primary, server);
  const bool was_demoted = std::exchange(known_->is_demoted, false);
  if (!before || before->place == server.place || before->started_at == server.started_at)
    return false;
  announce("writes now go to " + server.place.key() + ", and connections to " +
           before->place.key() + " are being closed");
  // Unless it is known to be read-only, it may wake up and acknowledge writes that are then lost.
  if (!was_demoted) {
    base_.pooled.break_all(kept);
    base_.dedicated.break_all(kept);
  }
  base_.retire_connections(kept);
  return true;
}

void connector::note_demotion(const session& witness) {
  // If it was retired, another witness has been heard already. A subscription's connection has
  // that mark from the start, and is dismissed instead.
  const slot_state seen = witness.state();
  const bool is_listening = base_.scouts.has_other_hosts.get() && witness.watched_socket >= 0 &&
                            witness.only_listens.load(std::memory_order_relaxed);
  if (!seen.is_open() || (seen.has(mark::retiring) && !is_listening)) return;
  if (known_ && !std::exchange(known_->is_demoted, true)) {
    announce("the server refuses writes, so its connections are being replaced");
  }
  base_.retire_connections();
}

}  // namespace copool::detail
