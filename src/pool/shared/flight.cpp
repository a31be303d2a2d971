#include "pool/shared/flight.hpp"

#include "keeper/clock.hpp"
#include "pool/messages.hpp"
#include "pool/pool_state.hpp"
#include "postgres/diagnostics.hpp"

#include <algorithm>
#include <ranges>

namespace copool::detail {
namespace {

using namespace std::chrono_literals;

// How long a batch may keep its callers waiting before the statement in their way is cancelled.
// All the stalls of one flight add up to well under 250 ms.
constexpr duration first_stall = 50ms;
constexpr duration later_stall = 20ms;
constexpr unsigned most_stalls = 4;
constexpr duration cancel_grace = 15ms;
// How often a call goes again for a reason of its own.
constexpr unsigned most_attempts = 4;

}  // namespace

void flight::board(std::deque<pending_call> calls) noexcept {
  calls_ = std::move(calls);
  stalls_ = 0;
}

void flight::prepare_batch(instant now) {
  time_out_overdue(now);
  std::erase_if(calls_, [](const pending_call& each) { return each->is_settled(); });
  chain_->clear();
  load_ = {};
  stop_at_ = never;
  for (const pending_call& each : calls_) {
    if (pace_.is_full(load_)) break;
    load_.add(each->may_write());
    const std::chrono::milliseconds timeout = each->run_timeout();
    if (timeout != 0ms) each->run_deadline = std::min(each->run_deadline, now + bounded(timeout));
    each->queue_deadline = std::min(each->queue_deadline, each->run_deadline);
    stop_at_ = std::min(stop_at_, each->run_deadline);
    chain_->add({.work = &each->work,
                 .facts = &each->facts,
                 .settings = each->settings(),
                 .read_only = each->read_only});
  }
  if (calls_.size() + set_aside_.size() > 1) {
    const duration round_trip = access_.target->talk.link().round_trip;
    stop_at_ = std::min(stop_at_, now + round_trip + (stalls_ == 0 ? first_stall : later_stall));
  }
  sent_at_ = now;
  was_stopped_ = false;
}

net::awaitable<bool> flight::fly() {
  turn mine{access_, 0ms};
  const expected<void> entered = co_await mine.enter();
  if (!entered) {
    release_set_aside();
    co_return false;
  }
  prepare_batch(precise_now());

  bool usable = true;
  if (chain_->size() > 0) {
    const expected<progress> ended = co_await await_reply(mine);
    ended_at_ = precise_now();
    usable = ended && !chain_->loss() && !mine.talk().demotion().is_fenced();
    if (ended) {
      const duration time = ended_at_ - sent_at_ - mine.talk().link().round_trip;
      pace_.note_batch(load_, time);
      if (chain_->size() == 1 && usable) pace_.note_run(calls_.front()->facts.hash, time);
      sort_out();
    } else {
      // Any other failure comes before the statements were sent, or shows that they never ran.
      sort_out_loss({.message = ended.error().what()}, chain_->size(),
                    was_stopped_ && !mine.is_inside());
    }
  }
  if (calls_.empty() || !usable) release_set_aside();
  co_return usable;
}

task<progress> flight::await_reply(turn& mine) {
  if (auto refused = mine.talk().submit({.mode = request_mode::chain, .chained = chain_}))
    co_return *refused;
  for (;;) {
    mine.limit_to(stop_at_);
    in_flight_ = &mine;
    expected<progress> ended = co_await mine.perform(nullptr);
    in_flight_ = nullptr;
    if (ended.code() != errc::query_timeout || !mine.is_inside()) co_return ended;

    // A closed base has no other lease that would let the rest go ahead.
    if (access_.target->lends.is_closed() && is_wanted() && precise_now() < first_deadline()) {
      stop_at_ = first_deadline();
      continue;
    }
    const expected<void> stopped = co_await stop_batch(mine);
    if (!stopped) co_return stopped.error();
    stop_at_ = precise_now() + first_stall;  // In case it stopped the clean-up, and is sent again.
  }
}

task<void> flight::stop_batch(turn& mine) {
  was_stopped_ = true;
  mine.cancel_on_server(is_wanted());
  // The reply tells the overdue callers what became of their statements, and is worth a short wait.
  for (instant limit = precise_now() + cancel_grace;;) {
    mine.limit_to(limit);
    expected<void> back = co_await mine.wait_at_gate();
    if (back.code() != errc::query_timeout) co_return back;
    time_out_overdue(precise_now());
    limit = first_deadline();
  }
}

instant flight::first_deadline() const noexcept {
  instant first = never;
  for (const auto* calls : {&calls_, &set_aside_}) {
    for (const pending_call& each : *calls) {
      if (!each->is_settled()) first = std::min(first, each->run_deadline);
    }
  }
  return first;
}

bool flight::is_wanted() const noexcept {
  return !std::ranges::all_of(calls_ | std::views::take(chain_->size()),
                              [](const auto& each) { return each->is_settled(); });
}

void flight::stop_if_unwanted() noexcept {
  if (in_flight_ != nullptr && !is_wanted()) in_flight_->expire();
}

void flight::time_out_overdue(instant now) {
  for (const auto* calls : {&calls_, &set_aside_}) {
    for (const pending_call& each : *calls) {
      if (each->run_deadline > now || each->is_settled()) continue;
      const expected<result> late = past_deadline();
      ended_at_ = now;
      record(*each, late);
      each->answer_later(late.error());
    }
  }
}

// The lease is the pool's own, so its meter is free for this even from outside the gate.
void flight::record(const call& ended, const expected<result>& outcome) {
  pool_state& pool = ended.target().pool;
  if (!pool.is_timed() || ended.is_settled()) return;
  const duration wait = sent_at_ - ended.arrived;
  const duration time = ended_at_ - sent_at_;
  if (pool.measures().is_on()) {
    tally& figures = access_.target->meter.of(ended.origin.caller, ended.label());
    figures.wait.add(wait);
    figures.statement.add(time);
  }
  if (!pool.is_traced()) return;
  const std::string place =
      ended.label().empty() ? holder_card::default_label(ended.origin.caller) : "";
  pool.trace({.base = ended.target().name,
              .label = place.empty() ? ended.label() : place,
              .session = ended.options ? ended.options->session_id() : "",
              .sql = ended.work.text,
              .wait = wait,
              .duration = time,
              .rows = outcome ? outcome->affected_rows() : 0,
              .sqlstate = outcome ? std::string_view{} : outcome.error().sqlstate(),
              .error = outcome.code()});
}

void flight::answer_first(expected<result> outcome) {
  record(*calls_.front(), outcome);
  answered_.emplace_back(std::move(calls_.front()), std::move(outcome));
  calls_.pop_front();
}

void flight::set_first_aside() {
  set_aside_.push_back(std::move(calls_.front()));
  calls_.pop_front();
}

void flight::release_set_aside() {
  for (; !set_aside_.empty(); set_aside_.pop_front()) {
    set_aside_.front()->kept_pool = access_.target->set.pool().shared_from_this();
    answered_.emplace_back(std::move(set_aside_.front()), call::run_alone);
  }
}

void flight::sort_out() {
  for (std::size_t i = 0; i < chain_->completed(); ++i) {
    if (chain_->is_unconfirmed(i)) [[unlikely]] {
      answer_first(unconfirmed_commit());
    } else {
      answer_first(chain_->take_result(i));
    }
  }
  if (chain_->completed() == chain_->size()) return;
  if (chain_->loss()) {
    sort_out_loss(*chain_->loss(), chain_->size() - chain_->completed(), true);
  } else {
    sort_out_failure(chain_->failure().value());
  }
}

// The first call failed and was rolled back, and those behind it never ran.
void flight::sort_out_failure(const diagnostics& report) {
  call& failed = *calls_.front();
  if (was_stopped_ && report.sqlstate == "57014") {
    const std::size_t text = failed.facts.hash;
    if (failed.run_deadline <= precise_now()) {
      answer_first(past_deadline());
    } else if (access_.target->lends.is_closed()) {
      return;  // It goes again here, since it would get no lease of its own.
    } else {
      set_first_aside();
    }
    note_stall(text);
    return;
  }
  pace_.note_failure(load_, chain_->completed());
  if (chain_->had_stale_plan() && ++failed.attempts < most_attempts) return;
  // An earlier statement can make its transaction read-only, and a chain passes that on.
  const bool is_refused_write = report.sqlstate == "25006" && !failed.read_only;
  demotion_watch& demotion = access_.target->talk.demotion();
  demotion.note_settings(failed.settings());
  if (is_refused_write && chain_->completed() == 0) demotion.note_refused_write();
  const bool may_write_elsewhere =
      is_refused_write && (chain_->completed() > 0 || demotion.is_fenced());
  if (chain_->had_stale_plan() || may_write_elsewhere) {
    set_first_aside();
  } else {
    answer_first(sql_error(report));
  }
}

// Like statements probably wait for the same lock, and each would cost the others another stall.
void flight::note_stall(std::size_t text) {
  const bool is_repeat = stalls_ > 0 && pace_.is_slow(text);
  pace_.note_stall(text);
  ++stalls_;
  // They go ahead of those that were seen to stall.
  std::deque<pending_call> untried;
  for (pending_call& each : std::exchange(calls_, {})) {
    const bool goes_alone = stalls_ == most_stalls || (is_repeat && each->facts.hash == text);
    (goes_alone ? untried : calls_).push_back(std::move(each));
  }
  std::ranges::move(untried | std::views::reverse, std::front_inserter(set_aside_));
}

void flight::sort_out_loss(const diagnostics& cause, std::size_t unanswered, bool was_sent) {
  std::deque<pending_call> again;
  for (std::size_t i = 0; i < unanswered; ++i) {
    call& first = *calls_.front();
    if (was_sent && !first.read_only) {
      answer_first(lost_connection(cause, true));
    } else if (++first.attempts == most_attempts) {
      answer_first(lost_connection(cause, false));
    } else {
      if (was_sent)
        first.queue_deadline = std::min(ended_at_ + first.queue_timeout(), first.run_deadline);
      again.push_back(std::move(calls_.front()));
      calls_.pop_front();
    }
  }
  std::ranges::move(again | std::views::reverse, std::front_inserter(calls_));
}

}  // namespace copool::detail
