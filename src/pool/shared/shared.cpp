#include <copool/shared.hpp>

#include "keeper/clock.hpp"
#include "pool/base.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"
#include "pool/shared/batcher.hpp"
#include "postgres/request.hpp"
#include "postgres/sql_facts.hpp"

#include <copool/detail/transact.hpp>
#include <copool/lease.hpp>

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

task<lease> acquire_alone(const call& alone, base& target) {
  std::atomic<std::size_t>& waiting = target.shared_pace.waiting_alone;
  const auto leave = [](std::atomic<std::size_t>* count) {
    count->fetch_sub(1, std::memory_order_relaxed);
  };
  const std::unique_ptr<std::atomic<std::size_t>, decltype(leave)> counted{&waiting, leave};
  if (waiting.fetch_add(1, std::memory_order_relaxed) >= target.config.max_shared_queue) {
    co_return queue_full(target.config);
  }
  acquire_request request = alone.options ? *alone.options : acquire_request{alone.origin};
  co_return co_await acquire<nothrow>(std::move(request));
}

task<result> run_alone(std::shared_ptr<call> alone, base& target) {
  constexpr unsigned most_attempts = 3;
  if (!alone->kept_pool) alone->kept_pool = target.pool.shared_from_this();
  for (unsigned attempt = 1;; ++attempt) {
    expected<lease> conn = co_await acquire_alone(*alone, target);
    if (!conn) co_return conn.error();
    conversation& talk = ticket_of(*conn).target->talk;
    talk.insist_on_reset();
    const instant network_done = precise_now() + talk.link().round_trip;
    expected<result> rows = co_await run_on(*conn, *alone);
    target.shared_pace.note_run(alone->hash, precise_now() - network_done);
    if (rows.code() != errc::connection_lost || attempt == most_attempts) co_return rows;
  }
}

// Not a task under deliver(), since Asio recycles only two frames.
template <form Form>
operation<Form, result> run_batched(std::shared_ptr<call> added, base& target) {
  added->frames.operation = &added;
  co_await net::async_initiate<const net::use_awaitable_t<>&, void()>(
      [&](call::handler caller) { batcher::submit(added, std::move(caller), target); },
      net::use_awaitable);
  if (!added->outcome()) co_return co_await deliver<Form>(run_alone(std::move(added), target));
  co_return in_form<Form>(*std::move(added->outcome()));
}

template <form Form>
operation<Form, result> start_batched(std::shared_ptr<call> added, base& target) {
  suspended_frames& frames = added->frames;
  operation<Form, result> pending = run_batched<Form>(std::move(added), target);
  frames.caller = &pending;  // It is returned in place, into the frame that awaits it.
  return pending;
}

}  // namespace
}  // namespace copool::detail

namespace copool {

template <form Form>
operation<Form, result> shared_base::start(detail::statement&& work, bool read_only) const {
  const expected<detail::sql_facts> facts =
      base_ != nullptr ? detail::check_statement(work, detail::request_mode::chain) : *refusal_;
  if (!facts) return detail::deliver<Form>(detail::fail_with<result>(facts.error()));

  work.cached = work.cached && facts->is_cacheable();
  auto made = std::make_shared<detail::call>(
      std::move(work), read_only, *facts, detail::plain_request{&base_->pooled, caller_}, options_);
  detail::output_fixes disturbed;
  disturbed.cover(made->settings());
  const bool is_batched = facts->kind == detail::statement_kind::plannable && !disturbed.any() &&
                          !base_->shared_pace.is_slow(facts->hash) &&
                          !base_->pooled.lends().is_closed();
  if (!is_batched) return detail::deliver<Form>(detail::run_alone(std::move(made), *base_));
  return detail::start_batched<Form>(std::move(made), *base_);
}

template operation<throwing, result> shared_base::start<throwing>(detail::statement&&, bool) const;
template operation<nothrow, result> shared_base::start<nothrow>(detail::statement&&, bool) const;

}  // namespace copool
