#include "pool/turn.hpp"

#include "keeper/clock.hpp"
#include "pool/connection_set.hpp"
#include "pool/loops.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"
#include "pool/relay.hpp"
#include "pool/waiting.hpp"
#include "postgres/diagnostics.hpp"

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/post.hpp>
#include <asio/this_coro.hpp>

#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

error detached() { return {errc::detached, "the lease is empty, released or moved from"}; }

// The wait of nearly every statement: no deadline, and nothing left to send. False if aborted.
net::awaitable<bool> wait_for_input(net::posix::stream_descriptor& socket, const ticket& access) {
  const auto start = [&socket, &access](auto handler) {
    const ticket kept{access.target, access.lease};  // The handler may run, and end the turn.
    const net::any_io_executor executor = handler.get_executor();
    net::io_context* plain = loop_of_executor{executor}.plain;
    const net::cancellation_slot cancellation = handler.get_cancellation_slot();
    auto resume = net::bind_cancellation_slot(
        cancellation, [plain, caller = std::move(handler)](net_error_code outcome) mutable {
          relay next{plain};
          std::move(caller)(outcome != net::error::operation_aborted);
          next.finish();
        });
    constexpr auto input = net::posix::descriptor_base::wait_read;
    if (plain != nullptr) {
      socket.async_wait(input, net::bind_executor(plain->get_executor(), std::move(resume)));
    } else {
      socket.async_wait(input, net::bind_executor(executor, std::move(resume)));
    }
    // A return on another thread may have found no wait to interrupt.
    if (kept.target->door.lease() != kept.lease) kept.target->socket.interrupt();
  };
  return net::async_initiate<const net::use_awaitable_t<>&, void(bool)>(start, net::use_awaitable);
}

}  // namespace

turn::turn(const ticket& access, std::optional<std::chrono::milliseconds> timeout) noexcept
    : access_{access} {
  if (!access_.target) return;
  limit_to(timeout);
  if (target().set.pool().is_timed()) started_at_ = precise_now();
}

turn::~turn() {
  if (kept_out_) target().note_give_up(access_);
  if (!inside_) return;
  if (unfinished_) talk().abandon(true);
  target().leave();
}

void turn::limit_to(std::optional<std::chrono::milliseconds> timeout) noexcept {
  const std::chrono::milliseconds limit =
      timeout.value_or(target().set.owner().terms.query_timeout.get());
  deadline_ = limit == 0ms ? never : precise_now() + bounded(limit);
}

std::optional<error> turn::interruption() const {
  if (target().door.lease() != access_.lease) return detached();
  if (is_cut_off() && !inside_) return target().set.pool().closed_error();
  if (deadline_ == never || precise_now() < deadline_) return std::nullopt;
  return past_deadline();
}

// The pool is inside for microseconds, or else for a cancellation or a reconnect. Asking again is
// enough for something so rare, and leaves it nothing to call on a loop that may be gone.
task<void> turn::wait_at_gate() {
  for (duration pause = 20us;; pause = std::min<duration>(2 * pause, 2ms)) {
    const gate::entry entry = target().door.enter(access_.lease);
    inside_ = entry == gate::entry::entered;
    kept_out_ = entry == gate::entry::borrowed;
    if (inside_) co_return expected<void>{};
    if (entry == gate::entry::busy) {
      co_return error{errc::busy, "another operation is under way on this lease"};
    }
    if (auto stopped = interruption()) co_return *std::move(stopped);
    co_await sleep_for(pause);
  }
}

std::optional<error> turn::admit() {
  if (is_cut_off()) return cut_off();
  target().mark_settled();
  target().idle_in_transaction_since.set({});
  if (is_measured(started_at_)) target().meter.note_use(target(), started_at_);
  target().heed_give_up();
  return talk().admit(access_.within.get());
}

bool turn::try_enter() {
  inside_ = access_.target && target().door.enter(access_.lease) == gate::entry::entered;
  return inside_ && !admit() && is_way_clear();
}

task<void> turn::enter(leftovers earlier) {
  if (!access_.target) co_return detached();
  for (;;) {
    inside_ = inside_ || target().door.enter(access_.lease) == gate::entry::entered;
    if (!inside_) {
      const expected<void> entered = co_await wait_at_gate();
      if (!entered) co_return entered.error();
    }
    if (auto refused = admit()) co_return *std::move(refused);
    if (is_way_clear()) co_return expected<void>{};

    if (earlier == leftovers::cancel && talk().has_abandoned_batch()) {
      talk().abandon(false);
      inside_ = false;
      target().leave();
    } else {
      const expected<progress> drained = co_await drive(nullptr, false);
      if (!drained) co_return drained.error();
    }
  }
}

task<void> turn::wait(progress need) {
  if (auto stopped = interruption()) co_return *std::move(stopped);
  auto& socket = target().socket.bind(co_await net::this_coro::executor, talk().link().socket());
  bool aborted = false;
  if (need == progress::needs_input && deadline_ == never) {
    aborted = !co_await wait_for_input(socket, access_);
  } else {
    aborted = !co_await wait_for_socket(socket, need == progress::needs_either, deadline_);
  }
  // An interruption that was meant for an earlier lease aborts the wait too, and means nothing.
  if (aborted) {
    const net::cancellation_state cancellation = co_await net::this_coro::cancellation_state;
    if (cancellation.cancelled() != net::cancellation_type::none) co_return cancelled();
  }
  co_return expected<void>{};
}

void turn::expire() noexcept {
  deadline_ = {};
  target().socket.interrupt();
}

void turn::cancel_on_server(bool is_reply_wanted) noexcept {
  talk().ask_for_cancel(is_reply_wanted);
  inside_ = false;
  target().leave();
}

void turn::check_connection() {
  connection& link = talk().link();
  if (link.is_lost()) return;
  if (!target().state().has(mark::broken)) {
    // A backend that is ended says so some milliseconds before it hangs up.
    if (talk().may_move()) link.look_for_farewell();
    return;
  }
  if (!link.has_batch()) link.read_idle();
  link.give_up("the server closed the connection");
}

error turn::cut_off() const {
  const pool_state& pool = target().set.pool();
  // A stream or COPY commits without waiting for its reader.
  if (pool.is_disowned() || !talk().awaits_commit()) return pool.closed_error();
  return lost_connection({.message = pool.closed_error().what()}, true);
}

error turn::loss() const {
  if (is_cut_off()) return target().set.pool().closed_error();
  return lost_connection(talk().link().loss(), false);
}

task<progress> turn::perform(const request* work, bool send_only) {
  if (work != nullptr) {
    if (auto refused = talk().submit(*work)) return fail_with<progress>(*std::move(refused));
  }
  unfinished_ = true;
  return drive(work, send_only);
}

net::awaitable<void> turn::yield() {
  unfinished_ = true;
  return net::post(net::use_awaitable);
}

task<progress> turn::drive(const request* work, bool send_only) {
  unfinished_ = true;
  for (bool reconnected = false; talk().link().is_sealed() || talk().has_request();) {
    if (talk().link().is_sealed()) {
      progress state = talk().link().advance(false);
      for (; is_waiting(state) && !send_only; state = talk().link().advance(true)) {
        target().set.owner().scouts.note_waiting(target());
        const expected<void> woken = co_await wait(state);
        if (!woken) co_return woken.error();
      }
      target().note_answer();
      if (state != progress::done) {
        unfinished_ = false;
        co_return state;
      }
      talk().conclude();
      target().lends.vouch_for(target(), coarse_now());
      continue;
    }
    check_connection();
    if (talk().link().is_sealed()) continue;
    if (!talk().link().is_lost()) {
      talk().send();
    } else if (std::exchange(reconnected, true) || !talk().may_reconnect() ||
               target().lends.is_closed()) {
      talk().fail(std::exchange(target().reconnect_failure, {}).value_or(loss()));
    } else {
      const expected<void> back = co_await reconnect(work);
      if (!back) co_return back.error();
    }
  }
  unfinished_ = false;
  co_return outcome();
}

expected<progress> turn::outcome() {
  std::optional<error> failure = talk().take_failure();
  if (!failure) return progress::done;
  if (failure->code() == errc::connection_lost && is_cut_off()) return loss();
  return *std::move(failure);
}

task<void> turn::reconnect(const request* work) {
  // This operation may be cancelled while the pool is inside, so it leaves nothing of its own
  // there.
  if (work != nullptr) talk().withdraw();
  inside_ = !target().set.reconnect(target());
  if (inside_) co_return target().set.pool().closed_error();
  const expected<void> entered = co_await wait_at_gate();
  if (!entered) co_return entered.error();
  unfinished_ = true;
  if (work != nullptr) {
    if (auto refused = talk().admit(access_.within.get())) co_return *std::move(refused);
    if (auto refused = talk().submit(*work)) co_return *std::move(refused);
  }
  co_return expected<void>{};
}

void turn::trace_attached(const error* failure) const noexcept {
  if (inside_) trace_since(target().attached_at, {&talk().attached_statement(), 1}, failure);
}

void turn::trace_since(instant start, std::span<const statement> statements,
                       const error* failure) const noexcept {
  if (!inside_ || start == instant{}) return;
  const duration time = precise_now() - start;
  if (is_measured(start)) target().meter.note_statements(time, statements.size());
  if (!target().set.pool().is_traced()) return;
  const std::vector<result>& results = talk().results();
  const holder_card::content who = target().holder.read();
  statement_trace seen{.base = target().set.owner().name,
                       .label = who.label,
                       .session = who.session,
                       .sql = {},
                       .wait = target().waited,
                       .duration = time,
                       .sqlstate = failure != nullptr ? failure->sqlstate() : std::string_view{},
                       .error = failure != nullptr ? failure->code() : std::error_code{}};
  for (std::size_t i = 0; i < statements.size(); ++i) {
    seen.sql = statements[i].text;
    seen.rows = failure == nullptr && i < results.size()
                    ? std::max(results[i].affected_rows(), talk().link().rows_streamed())
                    : 0;
    target().set.pool().trace(seen);
  }
}

}  // namespace copool::detail
