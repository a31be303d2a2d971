#pragma once

#include "pool/shared/call.hpp"
#include "pool/shared/call_queue.hpp"
#include "pool/shared/flight.hpp"

#include <copool/lease.hpp>

#include <asio/cancellation_signal.hpp>
#include <asio/steady_timer.hpp>

#include <atomic>
#include <memory>
#include <vector>

namespace copool::detail {

// Batches the shared statements that one thread starts on one base, onto leases of its own.
//
// It lives only as long as it has work, owned by the handlers that it has on the callers' event
// loop. So it leaves nothing standing there, and goes with the loop. Since several threads may run
// that loop, it works on a strand, and calls reach it through a lock-free inbox.
class batcher : public std::enable_shared_from_this<batcher> {
 public:
  // Suspends the caller until the call is answered or cancelled.
  static void submit(std::shared_ptr<call> added, call::handler caller);

  batcher(base& target, const net::any_io_executor& executor, const void* loop);
  batcher(const batcher&) = delete;
  batcher& operator=(const batcher&) = delete;
  ~batcher();

 private:
  struct letter {
    pending_call content;
    letter* older = nullptr;
  };

  [[nodiscard]] static std::shared_ptr<batcher> of_this_thread(base& target,
                                                               const net::any_io_executor& executor,
                                                               const void* loop);
  void post(pending_call added);
  void poke();

  // The rest runs on the strand.
  void empty_inbox();
  void enqueue(pending_call added);
  void dispatch();
  [[nodiscard]] std::size_t fair_share() const noexcept;
  void start_driver(lease conn);
  net::awaitable<void> drive(lease conn);
  void deliver(flight::answers& answered) noexcept;
  void wait_in_line();
  void start_ticking();
  void expire(const error& why, instant now);

  const std::shared_ptr<pool_state> pool_;
  base& base_;
  const void* const loop_;
  const net::any_io_executor strand_;
  std::atomic<letter*> inbox_{nullptr};

  call_queue queue_;
  std::vector<flight*> flights_;  // One for each lease.
  std::size_t drivers_ = 0;
  instant last_take_;
  bool dispatching_ = false;

  net::cancellation_signal leave_line_;
  instant in_line_until_{};  // Zero: it isn't waiting for a lease.
  std::optional<net::steady_timer> ticker_;
  bool ticking_ = false;
};

}  // namespace copool::detail
