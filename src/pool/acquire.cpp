#include "pool/acquire.hpp"

#include "keeper/clock.hpp"
#include "pool/loops.hpp"
#include "pool/pool_state.hpp"
#include "pool/relay.hpp"
#include "pool/suspended_frames.hpp"

#include <asio/associated_cancellation_slot.hpp>
#include <asio/defer.hpp>
#include <asio/io_context.hpp>

#include <atomic>
#include <exception>
#include <utility>

namespace copool::detail {
namespace {

// A suspended acquire. The lane settles its outcome on any thread; the rest runs on its executor.
// The request stays where Asio keeps an operation's arguments, in the frame that the handler owns.
template <form Form, request_to_acquire Request, class Handler>
class queued_acquire final : public waiter, private relay::runner {
 public:
  static void start(Handler&& handler, const Request& request, const void* caller_frame) {
    auto self = std::make_unique<queued_acquire>(std::move(handler), request, caller_frame);
    auto cancellation = net::get_associated_cancellation_slot(self->handler_);
    if (cancellation.is_connected()) {
      cancellation.assign([queued = self.get()](net::cancellation_type) { queued->withdraw(); });
    }
    const instant now = precise_now();
    self->request_.set().lends().enqueue(*self, now, now + self->request_.timeout());
    static_cast<void>(self.release());  // The lane has it, and it may be gone already.
  }

  queued_acquire(Handler&& handler, const Request& request, const void* caller_frame)
      : handler_{std::move(handler)},
        request_{request},
        frames_{.operation = &request, .caller = caller_frame},
        loop_{handler_.get_executor()} {
    frames_.locate_outermost(handler_);
    register_loop<loop_use::waiters>(*loop_.context);
  }

  void grant(slot& held) noexcept override {
    granted_ = static_cast<session*>(&held);
    if (loop_.plain == nullptr || !relay::offer(*this, loop_.plain)) run_later();
  }
  void refuse(refusal reason) noexcept override {
    refusal_ = std::move(reason);
    run_later();
  }
  void prefetch() const noexcept override { frames_.prefetch(); }
  [[nodiscard]] bool has_fallback() const noexcept override { return request_.has_fallback(); }
  void abandon() noexcept override { const owner dropped{this}; }
  [[nodiscard]] const void* loop() const noexcept override { return loop_.context; }

 private:
  // Also runs if the loop is destroyed with the resumption still in its queue.
  struct finish {
    void operator()(queued_acquire* self) const noexcept {
      if (self->granted_ != nullptr) give_back(*self->granted_, false);
      const Handler unwound{std::move(self->handler_)};
      self->let_go();
    }
  };
  using owner = std::unique_ptr<queued_acquire, finish>;

  void run_now() override { resume(owner{this}); }

  void run_later() noexcept override {
    auto resumption = [self = owner{this}]() mutable { resume(std::move(self)); };
    if (loop_.plain != nullptr) {
      net::defer(loop_.plain->get_executor(), std::move(resumption));
    } else {
      net::defer(handler_.get_executor(), std::move(resumption));
    }
  }

  static void resume(owner self) {
    Handler handler{std::move(self->handler_)};
    session* granted = std::exchange(self->granted_, nullptr);
    if (granted == nullptr) {
      error why = self->refusal_ ? *self->refusal_ : cancelled();
      if (why.code() == errc::acquire_timeout) self->request_.note_timeout();
      self.reset();
      complete(handler, std::move(why));
      return;
    }
    granted->waited = granted->set.pool().is_timed() ? precise_now() - self->arrived() : duration{};
    lease held = self->request_.fulfil(*granted);
    self.reset();
    // The last holder's clean-up was kept for this one's first statement. If the coroutine
    // suspends without sending one, it goes alone, so that the last holder's locks are let go.
    const std::shared_ptr<session> owing = granted->is_unsettled() ? granted->anchor() : nullptr;
    complete(handler, std::move(held));
    if (owing && owing->is_unsettled()) owing->knock();
  }

  static void complete(Handler& handler, lease held) {
    if constexpr (std::same_as<Form, throwing>) {
      std::move(handler)(std::exception_ptr{}, std::move(held));
    } else {
      std::move(handler)(expected<lease>{std::move(held)});
    }
  }

  static void complete(Handler& handler, error why) {
    if constexpr (std::same_as<Form, throwing>) {
      std::move(handler)(std::make_exception_ptr(std::move(why)), lease{});
    } else {
      std::move(handler)(expected<lease>{std::move(why)});
    }
  }

  // The lane may get to this after it has granted the waiter, and so shares its ownership.
  void withdraw() noexcept {
    if (std::exchange(is_shared_, true)) return;
    lender::withdraw(*this, [this] { let_go(); });
  }

  void let_go() noexcept {
    // Sequentially consistent: the first to let go publishes its last use to the second.
    if (!is_shared_ || one_let_go_.exchange(true)) delete this;
  }

  Handler handler_;
  const Request& request_;
  suspended_frames frames_;
  loop_of_executor loop_;
  session* granted_ = nullptr;
  refusal refusal_;
  bool is_shared_ = false;
  std::atomic<bool> one_let_go_{false};
};

template <form Form, request_to_acquire Request>
[[gnu::noinline]] operation<Form, lease> wait_in_line(Request&& request) {
  using signature = std::conditional_t<std::same_as<Form, throwing>,
                                       void(std::exception_ptr, lease), void(expected<lease>)>;
  // It is returned in place, so its address is in the frame of the coroutine that awaits it.
  operation<Form, lease> pending = net::async_initiate<const net::use_awaitable_t<>&, signature>(
      [caller_frame = static_cast<const void*>(&pending)]<class Handler>(Handler handler,
                                                                         Request&& asked) {
        queued_acquire<Form, Request, Handler>::start(std::move(handler), asked, caller_frame);
      },
      net::use_awaitable, std::forward<Request>(request));
  return pending;
}

template <form Form>
[[gnu::noinline]] operation<Form, lease> refuse_closed(const connection_set& closed) {
  return deliver<Form>(fail_with<lease>(closed.owner().closed_error()));
}

// Returning through the coroutine's own frame, unlike completing a handler inline, can't deepen
// the stack however long a loop of acquires is.
template <form Form, request_to_acquire Request>
operation<Form, lease> claim_or_wait(Request request) {
  if (session* claimed = try_claim(request.set())) [[likely]]
    co_return request.fulfil(*claimed);
  // In a forked child, the lanes may be in the middle of another thread's turn.
  if (request.set().lends().is_closed()) co_return co_await refuse_closed<Form>(request.set());
  co_return co_await wait_in_line<Form>(std::move(request));
}

}  // namespace

// Both are right at any later time. Choosing now saves a waiter one coroutine frame.
template <form Form, request_to_acquire Request>
[[gnu::flatten]] operation<Form, lease> acquire(Request&& request) {
  if (request.set().lends().has_waiters() && !request.set().lends().is_closed())
    return wait_in_line<Form>(std::forward<Request>(request));
  return claim_or_wait<Form>(std::forward<Request>(request));
}

template operation<throwing, lease> acquire<throwing>(plain_request&&);
template operation<nothrow, lease> acquire<nothrow>(plain_request&&);
template operation<throwing, lease> acquire<throwing>(acquire_request&&);
template operation<nothrow, lease> acquire<nothrow>(acquire_request&&);

}  // namespace copool::detail
