#include "pool/acquire.hpp"

#include "keeper/clock.hpp"
#include "pool/loops.hpp"

#include <asio/associated_cancellation_slot.hpp>
#include <asio/defer.hpp>
#include <asio/io_context.hpp>

#include <atomic>
#include <exception>
#include <typeinfo>
#include <utility>

namespace copool::detail {
namespace {

// A suspended acquire. The lane settles its outcome on any thread; the rest runs on its executor.
template <form Form, class Handler>
class queued_acquire final : public waiter {
 public:
  static void start(Handler&& handler, acquire_request&& request) {
    auto self = std::make_unique<queued_acquire>(std::move(handler), std::move(request));
    auto cancellation = net::get_associated_cancellation_slot(self->handler_);
    if (cancellation.is_connected()) {
      cancellation.assign([queued = self.get()](net::cancellation_type) { queued->withdraw(); });
    }
    const instant now = precise_now();
    self->request_.set().lends().enqueue(*self, now, now + self->request_.timeout());
    static_cast<void>(self.release());  // The lane has it, and it may be gone already.
  }

  queued_acquire(Handler&& handler, acquire_request&& request)
      : handler_{std::move(handler)}, request_{std::move(request)} {
    const net::any_io_executor executor = handler_.get_executor();
    is_plain_ = executor.target_type() == typeid(net::io_context::executor_type);
    loop_ = is_plain_ ? &executor.target<net::io_context::executor_type>()->context()
                      : &net::query(executor, net::execution::context);
    register_loop(*loop_);
  }

  void grant(slot& held) noexcept override {
    granted_ = static_cast<session*>(&held);
    post();
  }
  void refuse(refusal reason) noexcept override {
    refusal_ = std::move(reason);
    post();
  }
  void abandon() noexcept override { const owner dropped{this}; }
  [[nodiscard]] const void* loop() const noexcept override { return loop_; }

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

  void post() noexcept {
    auto resumption = [self = owner{this}]() mutable { resume(std::move(self)); };
    // A type-erased executor costs more than the rest of a hand-off.
    if (is_plain_) {
      net::defer(static_cast<net::io_context*>(loop_)->get_executor(), std::move(resumption));
    } else {
      net::defer(handler_.get_executor(), std::move(resumption));
    }
  }

  static void resume(owner self) {
    Handler handler{std::move(self->handler_)};
    session* granted = std::exchange(self->granted_, nullptr);
    if (granted == nullptr) {
      error why = self->refusal_ ? *self->refusal_ : cancelled();
      self.reset();
      complete(handler, std::move(why));
      return;
    }
    const bool is_timed = granted->set.is_traced();
    lease held =
        self->request_.fulfil(*granted, is_timed ? precise_now() - self->arrived() : duration{});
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
  net::execution_context* loop_;
  session* granted_ = nullptr;
  refusal refusal_;
  bool is_plain_;
  bool is_shared_ = false;
  std::atomic<bool> one_let_go_{false};
  acquire_request request_;
};

template <form Form>
operation<Form, lease> wait_in_line(acquire_request&& request) {
  using signature = std::conditional_t<std::same_as<Form, throwing>,
                                       void(std::exception_ptr, lease), void(expected<lease>)>;
  return net::async_initiate<const net::use_awaitable_t<>&, signature>(
      []<class Handler>(Handler handler, acquire_request&& asked) {
        queued_acquire<Form, Handler>::start(std::move(handler), std::move(asked));
      },
      net::use_awaitable, std::move(request));
}

// Returning through the coroutine's own frame, unlike completing a handler inline, can't deepen
// the stack however long a loop of acquires is.
template <form Form>
operation<Form, lease> claim_or_wait(acquire_request request) {
  if (slot* claimed = request.set().lends().try_claim(coarse_now())) {
    co_return request.fulfil(*claimed, {});
  }
  co_return co_await wait_in_line<Form>(std::move(request));
}

}  // namespace

// Both are right at any later time. Choosing now saves a waiter one coroutine frame.
template <form Form>
operation<Form, lease> acquire(acquire_request&& request) {
  if (request.set().lends().has_waiters()) return wait_in_line<Form>(std::move(request));
  return claim_or_wait<Form>(std::move(request));
}

template operation<throwing, lease> acquire<throwing>(acquire_request&&);
template operation<nothrow, lease> acquire<nothrow>(acquire_request&&);

}  // namespace copool::detail
