#pragma once

#include "pool/shared/call.hpp"
#include "pool/shared/pace.hpp"
#include "pool/turn.hpp"
#include "postgres/chain.hpp"

#include <copool/detail/ticket.hpp>

#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace copool::detail {

// Takes calls to the server on one connection until each has an answer. That is one batch, unless
// a statement fails or stalls: then the ones behind it go again.
class flight {
 public:
  using answers = std::vector<std::pair<pending_call, std::optional<expected<result>>>>;

  flight(ticket access, pace& learnt) noexcept : access_{std::move(access)}, pace_{learnt} {}

  void board(std::deque<pending_call> calls) noexcept;
  [[nodiscard]] bool has_calls() const noexcept { return !calls_.empty(); }
  [[nodiscard]] bool is_retiring() const noexcept {
    return access_.target->state().has(mark::retiring);
  }
  // One batch. False if the connection is of no more use.
  net::awaitable<bool> fly();
  // Stops the batch on the server if nobody waits for it any longer.
  void stop_if_unwanted() noexcept;

  // For the driver to deliver, and to clear, after each batch.
  [[nodiscard]] answers& answered() noexcept { return answered_; }
  // After fly() has failed: the calls that are safe to send on another connection.
  [[nodiscard]] std::deque<pending_call> take_calls() noexcept { return std::exchange(calls_, {}); }

 private:
  void prepare_batch(instant now);
  task<progress> await_reply(turn& mine);
  [[nodiscard]] instant first_deadline() const noexcept;
  void time_out_overdue(instant now);
  task<void> stop_batch(turn& mine);
  [[nodiscard]] bool is_wanted() const noexcept;
  void sort_out();
  void sort_out_failure(const diagnostics& report);
  void sort_out_loss(const diagnostics& cause, std::size_t unanswered, bool was_sent);
  void note_stall(std::size_t text);
  void record(const call& ended, const expected<result>& outcome);
  void answer_first(expected<result> outcome);
  void set_first_aside();
  void release_set_aside();

  ticket access_;
  pace& pace_;
  std::deque<pending_call> calls_;  // The batch is at the front.
  // They run alone, but only after the others, whose connection they might take.
  std::deque<pending_call> set_aside_;
  answers answered_;
  unsigned stalls_ = 0;

  // Shared, because the pool may still be concluding a cancelled batch when the flight has gone.
  const std::shared_ptr<chain> chain_ = std::make_shared<chain>();
  pace::load load_;
  turn* in_flight_ = nullptr;
  instant sent_at_;
  instant ended_at_;
  instant stop_at_;
  bool was_stopped_ = false;
};

}  // namespace copool::detail
