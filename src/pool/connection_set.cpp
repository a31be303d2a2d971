#include "pool/connection_set.hpp"

#include "keeper/clock.hpp"
#include "pool/base.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"
#include "pool/session.hpp"

#include <sys/socket.h>

#include <exception>
#include <ranges>
#include <thread>
#include <utility>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// How long a closing connection keeps its slot while the server hasn't hung up.
constexpr duration hang_up_timeout = 1s;

session& session_of(slot& any) noexcept { return static_cast<session&>(any); }

// For an owner of the slot. Only a passing borrower can be inside, and it does no waiting.
void enter_gate(session& owned) noexcept {
  while (!owned.door.borrow()) std::this_thread::yield();
}

void dispose(slot& orphan) noexcept {
  session& target = session_of(orphan);
  enter_gate(target);
  target.socket.unbind();
  static_cast<void>(target.talk.link().close());
  target.drop_anchor();
}

std::uint32_t random_seed(const void* salt) noexcept {
  return static_cast<std::uint32_t>(
      std::hash<const void*>{}(salt) ^
      static_cast<std::size_t>(precise_now().time_since_epoch().count()));
}

}  // namespace

connection_set::connection_set(base& owner, purpose use, duration sweep_interval)
    : lender_{{},
              {.wake_caretaker =
                   [this] {
                     pool().keeps().post(
                         [this] { pool().keeps().schedule(*this, lender_.visits().planned()); });
                   },
               .dispose = dispose,
               .refuse_closed = [this] { return pool().make_refusal(base_.closed_error()); }}},
      base_{owner},
      purpose_{use},
      caretaker_{lender_,
                 {.sweep_interval = sweep_interval},
                 *this,
                 pool().started_at(),
                 random_seed(this)} {}

pool_state& connection_set::pool() const noexcept { return base_.pool; }

void connection_set::attend(instant now) {
  caretaker_.review(now);
  pool().keeps().schedule(*this, lender_.visits().planned());
  if (caretaker_.finished() && !std::exchange(finished_, true)) pool().end_closing_work();
}

std::unique_ptr<slot> connection_set::make_slot(std::uint32_t index) {
  return std::make_unique<session>(*this, index);
}

std::optional<connect_failure> connection_set::install(session& target, connect_outcome& outcome) {
  if (auto* failed = std::get_if<connect_failure>(&outcome)) return *failed;
  opened_connection& fresh = std::get<connect_success>(outcome).fresh;
  if (target.is_cut_off.load(std::memory_order_relaxed)) {
    return connect_failure{.cause = pool_closed(), .permanent = true};
  }
  if (!pool().keeps().watch(fresh.link->socket(), target)) {
    return failed_connect("epoll has no room for the socket", false);
  }
  target.watched_socket = fresh.link->socket();
  target.cancel = std::get<connect_success>(outcome).cancel;
  fresh.link->on_notice([&target](const diagnostics& report) {
    target.raise(event_kind::notice,
                 report.severity == "WARNING" ? severity::warning : severity::info, report.message);
  });
  target.talk.attach(std::move(fresh));
  last_failure_.reset();
  connected_at_ = precise_now();
  return std::nullopt;
}

error connection_set::note_failure(const connect_failure& failed) {
  error named = could_not_connect(base_.name, failed.cause);
  base_.connects.note_failure();
  const bool is_news =
      !last_failure_ || std::string_view{last_failure_->what()} != failed.cause.what();
  if (is_news && !lender_.is_closed()) {
    base_.raise(
        {.kind = event_kind::connect_failed, .message = named.what(), .severity = severity::error});
  }
  last_failure_ = failed.cause;
  if (failed.permanent) hopeless_at_ = precise_now();
  return named;
}

void connection_set::open(slot& opening) {
  const auto finish = [this](session& target, connect_outcome& outcome) {
    if (const auto failed = install(target, outcome)) {
      error cause = note_failure(*failed);
      // A replica's waiters have the primary to turn to.
      const bool refuses = failed->permanent || base_.terms.is_replica.get();
      caretaker_.open_failed(target, refuses ? pool().make_refusal(std::move(cause)) : nullptr,
                             precise_now());
      return;
    }
    target.leave();
    base_.connects.note_success(target, std::get<connect_success>(outcome).server);
    caretaker_.opened(target, precise_now());
  };
  pool().errand_threads().run(
      [this, finish, keep = session_of(opening).anchor(), connect = base_.connects.prepare()] {
        const auto outcome = std::make_shared<connect_outcome>(connect());
        pool().keeps().post([=] { finish(*keep, *outcome); });
      });
}

void connection_set::retire_all(const slot* kept) {
  caretaker_.retire_all(precise_now(), kept);
  last_failure_.reset();
}

void connection_set::break_all(const slot* kept) {
  auto others = lender_.list().slots() | std::views::filter([kept](slot* each) {
                  return each != kept && session_of(*each).watched_socket >= 0;
                });
  // All are marked first, since a caller that one cut wakes may acquire again at once.
  for (slot* each : others) lender_.report_broken(*each);
  for (slot* each : others) dismiss(*each);
}

void connection_set::ping(slot& tending) {
  pool().errand_threads().run([this, keep = session_of(tending).anchor()] {
    enter_gate(*keep);
    detail::ping(keep->talk, {.deadline = precise_now() + base_.terms.ping_timeout.get(),
                              .stop = pool().closing_descriptor()});
    keep->leave();
    if (!pool().keeps().post([this, keep] { caretaker_.pinged(*keep, precise_now()); })) {
      lender_.discard(*keep, precise_now());
    }
  });
}

void connection_set::stop_watching(session& target) const noexcept {
  if (target.watched_socket >= 0) pool().keeps().unwatch(std::exchange(target.watched_socket, -1));
}

// Inside the gate, on the keeper's thread. Returns the part that blocks.
std::function<void()> connection_set::prepare_disconnect(session& target) {
  stop_watching(target);
  target.socket.unbind();
  target.mark_settled();
  // Closing alone would leave a running statement running.
  if (target.talk.link().is_running()) {
    pool().errand_threads().run([request = target.cancel] { request.send(); });
  }
  target.cancel = {};
  return [&link = target.talk.link()] {
    if (const descriptor socket = link.close()) {
      await_hang_up(socket, {.deadline = precise_now() + hang_up_timeout});
    }
  };
}

void connection_set::close(slot& closing) {
  session& target = session_of(closing);
  if (!target.door.borrow()) {
    pool().keeps().post([this, &closing] { close(closing); });
    return;
  }
  pool().errand_threads().run(
      [this, keep = target.anchor(), disconnect = prepare_disconnect(target)] {
        disconnect();
        pool().keeps().post([this, keep] { caretaker_.closed(*keep); });
      });
}

bool connection_set::reconnect(session& broken) noexcept {
  const auto finish = [this](session& target, connect_outcome& outcome) {
    if (const auto failed = install(target, outcome)) {
      target.reconnect_failure = note_failure(*failed);
    } else {
      base_.connects.note_success(target, std::get<connect_success>(outcome).server);
      caretaker_.replaced(target);
    }
    target.leave();
  };
  broken.report_demotion();
  broken.door.hand_to_pool();
  return pool().keeps().post([this, finish, keep = broken.anchor()] {
    pool().errand_threads().run([this, finish, keep, disconnect = prepare_disconnect(*keep),
                                 connect = base_.connects.prepare()] {
      disconnect();
      const auto outcome = std::make_shared<connect_outcome>(connect());
      if (!pool().keeps().post([=] { finish(*keep, *outcome); })) keep->leave();
    });
  });
}

bool connection_set::is_expendable(const slot& owned) const {
  return static_cast<const session&>(owned).only_listens.load(std::memory_order_relaxed);
}

void connection_set::dismiss(slot& owned) {
  session& target = session_of(owned);
  if (target.watched_socket >= 0) ::shutdown(target.watched_socket, SHUT_RDWR);
  stop_watching(target);
}

void connection_set::cut_off(slot& owned) {
  const bool may_be_running = !is_expendable(owned);
  session& target = session_of(owned);
  target.is_cut_off.store(true, std::memory_order_relaxed);
  if (target.watched_socket < 0) return;
  dismiss(owned);
  if (!may_be_running) return;
  pool().begin_closing_work();
  pool().errand_threads().run([keep = target.anchor(), request = target.cancel] {
    request.send();
    keep->set.pool().end_closing_work();
  });
}

instant connection_set::follow_up(slot& open, instant now) {
  return session_of(open).follow_up(now);
}

void connection_set::warn_long_hold(slot& held, duration time) {
  session_of(held).raise(event_kind::long_hold, severity::warning, held_too_long(time));
}

void connection_set::warn_overflow(std::uint64_t opened) {
  if (is_dedicated()) return;
  base_.raise({.kind = event_kind::overflow,
               .message = overflowed(base_, opened),
               .severity = severity::warning});
}

refusal connection_set::refuse_late() {
  const instant now = precise_now();
  std::vector<holding> holders;
  for (slot* each : lender_.list().slots()) {
    const slot_state seen = each->state();
    if (!seen.is(phase::held)) continue;
    holders.push_back({.label = session_of(*each).holder.read().label, .time = now - seen.stamp()});
  }
  return pool().make_refusal(timed_out(*this, std::move(holders)));
}

connection_set::readiness connection_set::check_ready(instant since) {
  const base_stats figures = stats();
  const std::size_t open = figures.open + figures.overflow_now;
  if (figures.open >= base_.plan->config.min_size && (open > 0 || connected_at_ >= since))
    return readiness::ready;
  if (last_failure_ && hopeless_at_ >= since) return readiness::hopeless;
  // It lapses by itself if the caller stops asking.
  if (open == 0) caretaker_.probe_until(precise_now() + 500ms);
  return readiness::pending;
}

void connection_set::forget_loop(const void* loop) noexcept {
  lender_.abandon_waiters_on(loop);
  for (slot* each : lender_.list().slots()) session_of(*each).socket.forget_loop(loop);
}

void connection_set::disown() noexcept {
  lender_.close();
  for (slot* each : lender_.list().slots())
    session_of(*each).is_cut_off.store(true, std::memory_order_relaxed);
}

void connection_set::drop_anchors() noexcept {
  for (slot* each : lender_.list().slots()) {
    if (!each->state().has(mark::orphaned)) session_of(*each).drop_anchor();
  }
}

}  // namespace copool::detail
