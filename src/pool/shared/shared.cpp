#include <copool/shared.hpp>

#include "core/counted_in.hpp"
#include "keeper/clock.hpp"
#include "pool/base.hpp"
#include "pool/fleet/routing.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"
#include "pool/shared/batcher.hpp"
#include "postgres/request.hpp"
#include "postgres/sql_facts.hpp"

#include <copool/detail/transact.hpp>
#include <copool/lease.hpp>

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

task<result> run_on(lease& conn, const call& alone) {
  statement work = alone.work;
  if (alone.run_deadline != never) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(alone.run_deadline - precise_now());
    if (left.count() <= 0) co_return past_deadline();
    work.timeout = left;
  }
  if (!alone.read_only) co_return co_await run_query(ticket_of(conn), std::move(work), false);

  expected<transaction> open = co_await begin(ticket_of(conn), {.read_only = true});
  if (!open) co_return open.error();
  expected<result> rows = co_await run_query(ticket_of(conn), std::move(work), false);
  drop_quietly(*std::move(open));
  co_return rows;
}

task<lease> acquire_alone(const call& alone) {
  base& target = alone.target();
  const counted_in waiting{target.shared_pace.waiting_alone};
  if (waiting.ahead >= target.terms.max_shared_queue.get()) co_return queue_full(target);
  const duration timeout =
      std::clamp(alone.run_deadline - precise_now(), duration::zero(), alone.queue_timeout());
  const acquire_request plain{alone.origin};
  acquire_request request =
      (alone.options ? *alone.options : plain).redirected(target.pooled, timeout);
  expected<lease> conn = co_await acquire<nothrow>(std::move(request));
  if (conn.code() == errc::acquire_timeout && timeout < alone.queue_timeout())
    co_return past_deadline();
  co_return conn;
}

task<result> run_alone(std::shared_ptr<call> alone) {
  base& target = alone->target();
  constexpr unsigned most_attempts = 3;
  if (!alone->kept_pool) alone->kept_pool = target.pool.shared_from_this();
  for (unsigned attempt = 1;; ++attempt) {
    expected<lease> conn = co_await acquire_alone(*alone);
    if (!conn) co_return conn.error();
    conversation& talk = ticket_of(*conn).target->talk;
    talk.insist_on_reset();
    const instant network_done = precise_now() + talk.link().round_trip;
    expected<result> rows = co_await run_on(*conn, *alone);
    target.shared_pace.note_run(alone->facts.hash, precise_now() - network_done);
    if (rows.code() != errc::connection_lost || attempt == most_attempts) co_return rows;
  }
}

// Not a task under deliver(), since Asio recycles only two frames.
template <form Form>
operation<Form, result> run_batched(std::shared_ptr<call> added) {
  added->frames.operation = &added;
  co_await net::async_initiate<const net::use_awaitable_t<>&, void()>(
      [&](call::handler caller) { batcher::submit(added, std::move(caller)); }, net::use_awaitable);
  if (!added->outcome()) co_return co_await deliver<Form>(run_alone(std::move(added)));
  co_return in_form<Form>(*std::move(added->outcome()));
}

template <form Form>
operation<Form, result> start_batched(std::shared_ptr<call> added) {
  suspended_frames& frames = added->frames;
  operation<Form, result> pending = run_batched<Form>(std::move(added));
  frames.caller = &pending;  // It is returned in place, into the frame that awaits it.
  return pending;
}

// Whether they have their effect, and no other, when made inside a statement's transaction.
bool can_be_local(std::span<const owned_setting> settings) noexcept {
  output_fixes disturbed;
  disturbed.cover(settings);
  return !disturbed.any() && std::ranges::none_of(settings, [](const owned_setting& each) {
    return mentions(each.name, "default_transaction_");
  });
}

template <form Form>
operation<Form, result> start_call(std::shared_ptr<call> made) {
  base& target = made->target();
  const bool is_batched =
      made->facts.kind == statement_kind::plannable && can_be_local(made->settings()) &&
      !target.shared_pace.is_slow(made->facts.hash) && !target.pooled.lends().is_closed();
  if (!is_batched) return deliver<Form>(run_alone(std::move(made)));
  return start_batched<Form>(std::move(made));
}

task<result> read_by_way_of_replica(std::shared_ptr<call> first, base& primary) {
  base& replica = first->target();
  const std::shared_ptr<pool_state> kept = replica.pool.shared_from_this();
  const counted_in under_way{replica.as_replica.shared_reads};
  expected<result> rows = co_await start_call<nothrow>(first);
  if (rows || !falls_back(replica, rows.error())) co_return rows;
  auto second =
      std::make_shared<call>(statement{first->work}, true, first->facts,
                             plain_request{&primary.pooled, first->origin.caller}, first->options);
  co_return co_await start_call<nothrow>(std::move(second));
}

}  // namespace
}  // namespace copool::detail

namespace copool {

template <class Form, class Operation>
Operation shared_base::start(detail::statement&& work, bool read_only) const {
  const expected<detail::sql_facts> facts =
      base_ != nullptr ? detail::check_statement(work, detail::request_mode::chain) : *refusal_;
  if (!facts) return detail::deliver<Form>(detail::fail_with<result>(facts.error()));

  work.cached = work.cached && facts->is_cacheable();
  const bool accepts_replica = read_only && options_ && options_->accepts_replica();
  detail::base* replica = accepts_replica ? detail::choose_replica(*base_) : nullptr;
  const detail::plain_request origin{&(replica != nullptr ? replica : base_)->pooled, caller_};
  auto made = std::make_shared<detail::call>(std::move(work), read_only, *facts, origin, options_);
  if (replica == nullptr) return detail::start_call<Form>(std::move(made));
  return detail::deliver<Form>(detail::read_by_way_of_replica(std::move(made), *base_));
}

template operation<throwing, result> shared_base::start<throwing>(detail::statement&&, bool) const;
template operation<nothrow, result> shared_base::start<nothrow>(detail::statement&&, bool) const;

}  // namespace copool
