#include "pool/listener.hpp"

#include "keeper/clock.hpp"
#include "pool/pool_state.hpp"
#include "pool/turn.hpp"
#include "pool/waiting.hpp"

#include <copool/types.hpp>

#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

constexpr duration heartbeat_interval = 1s;

error unsubscribed() {
  return {errc::detached, "the subscription is empty, destroyed or moved from"};
}

bool is_loss(std::error_code code) noexcept {
  return code == errc::connection_lost || code == errc::outcome_unknown;
}

bool is_outage(std::error_code code) noexcept {
  return code == errc::acquire_timeout || is_loss(code);
}

// A server that is slow, short of something, or still a standby.
bool may_relent(const error& failure) {
  const std::string& sqlstate = failure.sqlstate();
  return failure.code() == errc::query_timeout ||
         (failure.code() == errc::sql_error &&
          (is_transient(sqlstate) || sqlstate == "57014" || sqlstate == "25006"));
}

expected<std::string> listen_sql(const std::vector<std::string>& channels) {
  if (channels.empty()) return error{errc::bad_argument, "listen() needs a channel"};
  try {
    std::string sql;
    for (const std::string& each : channels) sql += "LISTEN " + quote_identifier(each) + ';';
    return sql;
  } catch (const error& bad_name) {
    return bad_name;
  }
}

}  // namespace

listener::listener(acquire_request request, std::string listen_sql)
    : pool_{request.set().pool().shared_from_this()},
      request_{std::move(request)},
      listen_sql_{std::move(listen_sql)} {}

task<subscription> listener::subscribe(acquire_request request, std::vector<std::string> channels) {
  expected<std::string> sql = listen_sql(channels);
  if (!sql) co_return sql.error();
  auto source = std::make_shared<listener>(std::move(request), *std::move(sql));
  // Its connection may be retired while it starts.
  for (int attempts_left = 5;; --attempts_left) {
    const expected<void> listening = co_await source->connect();
    if (listening) co_return subscription{std::move(source)};
    if (!is_loss(listening.code()) || attempts_left == 1) co_return listening.error();
  }
}

task<void> listener::connect() {
  expected<lease> conn = co_await acquire<nothrow>(acquire_request{request_});
  if (!conn) co_return conn.error();
  ticket_of(*conn).target->only_listens.store(true, std::memory_order_relaxed);
  expected<void> listening = co_await conn->script<nothrow>(listen_sql_);
  if (listening && !stopped_) lease_ = *std::move(conn);
  // The lease lost its connection and got no other. The next acquire tells if that is for good.
  if (listening.code() == errc::connect_failed)
    co_return error{errc::connection_lost, listening.error().what(), listening.error().server()};
  co_return listening;
}

// A primary that has turned read-only or gone silent shows that only to a statement. So where
// another host could take its place, the wait is broken up by heartbeats.
task<notification> listener::receive() {
  const ticket access = ticket_of(lease_);
  const statement cheapest{"SELECT 1"};
  const request heartbeat{.statements = {&cheapest, 1}};
  turn mine{access, 0ms};
  const expected<void> entered = co_await mine.enter();
  if (!entered) co_return entered.error();
  const bool has_heartbeat = mine.target().set.owner().scouts.has_other_hosts.get();
  for (connection& link = mine.talk().link();; link.read_idle()) {
    // A wait can end well just after its caller has given up, who would drop what it is given.
    const net::cancellation_state caller = co_await net::this_coro::cancellation_state;
    if (caller.cancelled() != net::cancellation_type::none) co_return cancelled();
    if (std::exchange(has_gap_, false)) co_return notification{.missed = true};
    if (std::optional<notification> next = link.take_notification()) co_return *std::move(next);
    if (link.is_lost()) co_return mine.loss();
    if (has_heartbeat && precise_now() >= next_heartbeat_) {
      next_heartbeat_ = precise_now() + heartbeat_interval;
      mine.limit_to(never);  // The scout ends a wait that another host can do better.
      const expected<progress> answered = co_await mine.perform(&heartbeat);
      if (!answered && answered.code() != errc::sql_error && !is_loss(answered.code()))
        co_return answered.error();
      mine.target().report_demotion();
      continue;
    }
    if (has_heartbeat) mine.limit_to(next_heartbeat_);
    const expected<void> woken = co_await mine.wait(progress::needs_input);
    if (!woken && woken.code() != errc::query_timeout) co_return woken.error();
  }
}

task<notification> listener::next() {
  if (awaited_.exchange(true)) co_return error{errc::busy, "the subscription is already awaited"};
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> done{
      &awaited_, [](std::atomic<bool>* flag) { flag->store(false); }};
  while (!stopped_) {
    if (lease_) {
      expected<notification> received = co_await receive();
      if (!is_outage(received.code())) co_return received;
      lease_.release();
      has_gap_ = true;
      continue;
    }
    const expected<void> listening = co_await connect();
    if (listening) continue;
    const bool is_down = is_outage(listening.code());
    if (!is_down && !may_relent(listening.error())) co_return listening.error();
    const duration pause = is_down ? 50ms : 250ms;  // A refusal has cost the server a connect.
    co_await sleep_for(pause);
  }
  co_return unsubscribed();
}

void listener::stop() noexcept {
  stopped_ = true;
  lease_.release();
}

task<notification> next_notification(std::shared_ptr<listener> source) {
  if (!source) co_return unsubscribed();
  co_return co_await source->next();
}

void unsubscribe(listener& source) noexcept { source.stop(); }

}  // namespace copool::detail
