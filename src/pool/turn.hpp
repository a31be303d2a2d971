#pragma once

#include "pool/session.hpp"
#include "postgres/request.hpp"

#include <copool/detail/ticket.hpp>
#include <copool/form.hpp>

#include <chrono>
#include <optional>
#include <span>
#include <utility>

namespace copool::detail {

// A statement's ticket while its coroutine hasn't started. One that is cancelled then is never
// resumed, and must fail its transaction as it would have a moment later.
class unstarted {
 public:
  explicit unstarted(ticket&& access) noexcept : access_{std::move(access)} {}
  unstarted(unstarted&&) noexcept = default;
  unstarted& operator=(unstarted&&) = delete;
  ~unstarted() {
    if (access_.target && !has_started_) access_.target->note_give_up(access_);
  }

  [[nodiscard]] const ticket& start() noexcept {
    has_started_ = true;
    return access_;
  }

 private:
  ticket access_;
  bool has_started_ = false;
};

// One operation's stay inside a session's gate. However the operation ends, even by the
// destruction of its coroutine, the turn gives up what is still in flight and leaves.
class turn {
 public:
  // What becomes of the rest of a stream that was dropped inside a transaction.
  enum class leftovers : unsigned char { skip, cancel };

  // With no time-out, the base's applies.
  turn(const ticket& access, std::optional<std::chrono::milliseconds> timeout) noexcept;
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;
  ~turn();

  // Completes when earlier work is out of the way, and the ticket is still good.
  task<void> enter(leftovers earlier = leftovers::skip);
  // The same if it needs no waiting and succeeds, without a coroutine. Otherwise call enter().
  [[nodiscard]] bool try_enter();
  // The rest needs one of those to have succeeded.

  [[nodiscard]] session& target() const noexcept { return *access_.target; }
  [[nodiscard]] conversation& talk() const noexcept { return target().talk; }

  // Drives the pending request until it is done or has something for its caller. A request that
  // isn't attached must be given, and is submitted here.
  // With `send_only`, it doesn't wait for the reply.
  task<progress> perform(const request* work, bool send_only = false);
  // Lets the executor's other work run.
  net::awaitable<void> yield();
  // Waits for the socket.
  task<void> wait(progress need);

  // The statement's time-out, for the calls on a stream or COPY.
  void limit_to(std::optional<std::chrono::milliseconds> timeout) noexcept;
  void limit_to(instant deadline) noexcept { deadline_ = deadline; }
  // Moves the deadline to now. From the operation's own executor.
  void expire() noexcept;
  // After a deadline: leaves the pool inside, to cancel the batch and conclude it.
  void cancel_on_server(bool is_reply_wanted) noexcept;
  // Completes once this turn is inside again.
  task<void> wait_at_gate();
  // False after an error while the pool had the connection.
  [[nodiscard]] bool is_inside() const noexcept { return inside_; }
  // Notes that the server has hung up, if the keeper has seen that.
  void check_connection();
  [[nodiscard]] error loss() const;

  // Tells the tracing hook and the meter, if they are on.
  void trace(std::span<const statement> statements, const error* failure) const noexcept {
    trace_since(started_at_, statements, failure);
  }
  void trace_attached(const error* failure) const noexcept;
  [[nodiscard]] instant started_at() const noexcept { return started_at_; }

 private:
  [[nodiscard]] std::optional<error> admit();
  [[nodiscard]] bool is_way_clear() const noexcept {
    return talk().has_request() || !talk().link().is_sealed();
  }
  [[nodiscard]] error cut_off() const;
  [[nodiscard]] expected<progress> outcome();
  task<progress> drive(const request* work, bool send_only);
  task<void> reconnect(const request* work);
  [[nodiscard]] bool is_cut_off() const noexcept {
    return target().is_cut_off.load(std::memory_order_relaxed);
  }
  // An inspector may have come since the start.
  [[nodiscard]] bool is_measured(instant start) const noexcept {
    return start != instant{} && target().meter.is_running();
  }
  [[nodiscard]] std::optional<error> interruption() const;
  void trace_since(instant start, std::span<const statement> statements,
                   const error* failure) const noexcept;

  const ticket& access_;
  instant started_at_;  // Only if the pool is timed.
  instant deadline_ = never;
  bool inside_ = false;
  bool kept_out_ = false;    // The pool was inside at the latest try.
  bool unfinished_ = false;  // Leaving now abandons work.
};

}  // namespace copool::detail
