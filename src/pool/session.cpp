#include "pool/session.hpp"

#include "keeper/clock.hpp"
#include "pool/connection_set.hpp"
#include "pool/pool_state.hpp"

#include <copool/lease.hpp>

#include <algorithm>
#include <future>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// A clean-up goes out without a Sync, to share the next holder's. If none comes, the keeper asks
// for the reply after this long, and reads it after as long again.
constexpr duration follow_up_interval = 100ms;
constexpr duration clean_up_timeout = 5s;
constexpr duration cancel_timeout = 3s;

struct alignas(cache_line) pool_reference {
  std::shared_ptr<pool_state> pool;
};

}  // namespace

session::session(connection_set& owner, std::uint32_t position)
    : slot{position},
      lends{owner.lends()},
      meter{owner.pool().measures()},
      set{owner},
      anchor_{std::make_shared<pool_reference>(pool_reference{owner.pool().shared_from_this()}),
              this} {}

void session::raise(event_kind kind, severity level, std::string message) const noexcept {
  holder_card::content who = holder.read();
  set.owner().raise({.kind = kind,
                     .label = std::move(who.label),
                     .session = std::move(who.session),
                     .message = std::move(message),
                     .severity = level});
}

[[gnu::noinline]] void session::take_back(bool used) noexcept {
  if (set.pool().is_disowned()) return;
  const std::shared_ptr<session> keep = anchor();
  if (!used) {
    lends.offer(*this, coarse_now());
    return;
  }
  // Whoever is inside finishes the return, and may do so at once.
  if (door.end_lease([this] { lends.set_aside(*this, coarse_now()); })) {
    leave();
  } else {
    socket.interrupt();
  }
}

void session::leave() noexcept {
  if (set.pool().is_disowned()) return;
  bool ended = false;
  for (bool left = false; !left;) {
    const gate::notes notes = door.read_notes();
    const bool ending = notes.lease_ended() && !ended;
    if (ending) detach();
    heed_give_up();
    talk.notice_drops();
    if (talk.needs_cancel() && start_recovery(ending)) return;
    if (ending) end_lease();
    ended = ended || ending;
    tidy(ended);
    left = door.try_leave(notes);
  }
  if (!ended || lender::try_put_back(*this)) return;
  lends.offer(*this, coarse_now());
  // The waiter that the clean-up was kept for has gone.
  if (state().is(phase::free) && is_unsettled()) knock();
}

void session::detach() noexcept {
  const bool interrupted = door.has_operation() && !only_listens.load(std::memory_order_relaxed);
  if (talk.detach() || interrupted) {
    raise(event_kind::query_leak, severity::error,
          "a lease was returned with a stream, COPY or statement unfinished, which was stopped");
  }
}

void session::end_lease() noexcept {
  only_listens.store(false, std::memory_order_relaxed);
  reconnect_failure.reset();
  if (meter.is_running()) meter.end(*this);
  if (talk.end_lease(set.owner().terms.reset_session.get())) {
    raise(event_kind::open_transaction, severity::warning,
          "a lease was returned inside a transaction, which was rolled back");
  }
}

void session::tidy(bool lease_ended) noexcept {
  // A waiter's first statement will carry the clean-up, and closing needs none.
  if (!lease_ended || !(lends.has_waiters() || state().has(mark::retiring))) talk.send_clean_up();
  if (talk.link().is_lost()) lends.report_broken(*this);
  report_demotion();
  if (!talk.link().is_sealed()) note_answer();
  if (!talk.is_idle_in_transaction()) {
    idle_in_transaction_since.set({});
  } else if (idle_in_transaction_since.get() == instant{}) {
    idle_in_transaction_since.set(coarse_now());
  }

  if (!talk.is_unsettled()) {
    mark_settled();
  } else if (!is_unsettled()) {
    const instant now = coarse_now();
    unsettled_since_.store(now);
    lends.visits().visit_by(now + follow_up_interval);
  }
}

void session::report_demotion() noexcept {
  if (!talk.demotion().take_news()) return;
  set.pool().keeps().post([this] { set.owner().connects.note_demotion(*this); });
}

instant session::follow_up(instant now) noexcept {
  const instant since = unsettled_since_.load();
  if (since == never) return never;
  if (now < since + follow_up_interval) return since + follow_up_interval;
  if (door.borrow()) {
    const std::shared_ptr<session> keep = anchor();
    talk.settle();
    if (talk.is_unsettled() && now - clean_up_timeout > unsettled_since_.load()) {
      talk.link().give_up("the session could not be cleaned in time");
    }
    leave();
  }
  return is_unsettled() ? now + follow_up_interval : never;
}

// False if the pool has stopped, and the caller is still inside.
bool session::start_recovery(bool lease_ended) noexcept {
  if (lease_ended) lends.set_aside(*this, coarse_now());
  door.hand_to_pool();
  if (set.pool().run_errand([keep = anchor()] { keep->recover(); })) return true;
  talk.link().give_up("the pool was destroyed");
  talk.conclude();
  return false;
}

// A cancel request that arrives late hits the next statement, so the connection stays out of use
// until the server has taken every request and answered the batch.
void session::recover() noexcept {
  pool_state& pool = set.pool();
  const instant deadline = precise_now() + cancel_timeout;
  const auto within = [&](duration time) {
    return patience{.deadline = std::min(precise_now() + time, deadline)};
  };
  bool drained = drain(talk, within(duration::zero()));
  // One that arrives before the server has begun the statement is ignored, hence the repeats.
  bool all_taken = true;
  for (duration pause = 20ms; !drained && all_taken && precise_now() < deadline; pause *= 2) {
    const auto sent = std::make_shared<std::promise<void>>();
    const std::future<void> taken = sent->get_future();
    pool.errand_threads().run([request = canceller{talk.link()}, sent] {
      request.send();
      sent->set_value();
    });
    all_taken =
        taken.wait_until(std::max(deadline, precise_now() + 1s)) == std::future_status::ready;
    drained = all_taken && drain(talk, within(pause));
  }
  if (!drained && !(all_taken && talk.call_off_cancel())) {
    talk.link().give_up("a cancelled statement did not stop in time");
    talk.conclude();
  }
  leave();
}

void give_back(session& held, bool used) noexcept {
  if (!used && held.meter.is_running()) held.meter.end(held);
  if (used || !lender::try_put_back(held)) held.take_back(used);
}

scope_owner::~scope_owner() {
  if (!ticket_.within || !ticket_.within->settle(scope::fate::dropped)) return;
  session& target = *ticket_.target;
  if (ticket_.within->is_forgotten_transaction()) {
    target.raise(event_kind::open_transaction, severity::warning,
                 "a transaction was dropped without commit() or rollback(), and was rolled back");
  }
  target.knock();
}

bool scope_owner::finished() const noexcept {
  return ticket_.within && ticket_.within->state() == scope::fate::finished;
}

ticket ticket_of(const transaction& holder) noexcept { return holder.owner_.get(); }

ticket ticket_of(lease& holder) noexcept {
  if (holder.session_ == nullptr) return {};
  holder.used_ = true;
  return {holder.session_->anchor(), holder.session_->door.lease()};
}

}  // namespace copool::detail
