#pragma once

#include <copool/detail/asio.hpp>
#include <copool/detail/spawning.hpp>
#include <copool/form.hpp>
#include <copool/pool.hpp>

#include <atomic>
#include <coroutine>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>
#include <variant>

namespace copool {

/// Runs the job that it is given, soon, where the coroutines belong. It is called from other
/// threads.
using scheduler = std::function<void(std::function<void()>)>;

namespace detail {
struct adapter_home {
  scheduler schedule;
  net::any_io_executor executor;
  // An operation may start after its coroutine and the pool have been destroyed.
  std::shared_ptr<pool_state> pool;
};
}  // namespace detail

/// What `adapter` gives to `co_await`, once. Destroying it while it is awaited, as destroying the
/// coroutine does, cancels the operation.
template <class T>
class [[nodiscard]] adapted {
 public:
  adapted(net::awaitable<T> work, std::stop_token stop,
          std::shared_ptr<const detail::adapter_home> home)
      : state_{std::make_shared<state>(std::move(work), std::move(stop), std::move(home))} {}
  adapted(adapted&&) noexcept = default;
  adapted& operator=(adapted&&) = delete;
  ~adapted() {
    if (state_ && state_->waiting.exchange(nullptr) != nullptr) state_->cancel();
  }

  [[nodiscard]] bool await_ready() const noexcept { return state_->stop.stop_requested(); }

  bool await_suspend(std::coroutine_handle<> caller) {
    state_->waiting.store(caller.address());
    net::dispatch(state_->strand, [kept = state_] { kept->start(); });
    if (!state_->arrives_second()) return true;
    state_->waiting.store(nullptr);
    return false;
  }

  T await_resume() {
    if (state_->value) return static_cast<T>(*std::move(state_->value));
    error failure = state_->thrown ? detail::error_in(state_->thrown) : detail::cancelled();
    if constexpr (detail::is_expected<T>) {
      return failure;
    } else {
      throw std::move(failure);
    }
  }

 private:
  struct state : std::enable_shared_from_this<state> {
    state(net::awaitable<T> to_run, std::stop_token token,
          std::shared_ptr<const detail::adapter_home> resumer)
        : work{std::move(to_run)},
          stop{std::move(token)},
          home{std::move(resumer)},
          strand{net::make_strand(home->executor)} {}

    void start() {
      if (waiting.load() == nullptr) return;
      auto on_end = [kept = this->shared_from_this()](const std::exception_ptr& failure) {
        if (!failure) return;
        kept->thrown = failure;
        kept->finish();
      };
      if (stop.stop_possible()) on_stop.emplace(stop, [this] { cancel(); });
      net::co_spawn(strand, run(), net::bind_cancellation_slot(signal.slot(), std::move(on_end)));
    }

    net::awaitable<void> run() {
      // Saves co_spawn posting its completion, though not on the newest Asio.
      co_await net::dispatch(strand, net::use_awaitable);
      if constexpr (std::is_void_v<T>) {
        co_await std::move(work);
        value.emplace();
      } else {
        value.emplace(co_await std::move(work));
      }
      finish();
    }

    void finish() {
      on_stop.reset();
      if (arrives_second() && waiting.load() != nullptr)
        home->schedule([kept = this->shared_from_this()] { kept->resume(); });
    }

    // Of the caller, when it has started the operation, and the operation, when it has ended.
    bool arrives_second() { return has_one_arrived.exchange(true); }

    void cancel() {
      net::post(strand, [weak = this->weak_from_this()] {
        if (const auto kept = weak.lock()) kept->signal.emit(net::cancellation_type::terminal);
      });
    }

    void resume() {
      if (void* caller = waiting.exchange(nullptr))
        std::coroutine_handle<>::from_address(caller).resume();
    }

    net::awaitable<T> work;
    const std::stop_token stop;
    const std::shared_ptr<const detail::adapter_home> home;
    const net::any_io_executor strand;
    // Sequentially consistent: whoever takes it decides between resuming and cancelling.
    std::atomic<void*> waiting{nullptr};
    std::atomic<bool> has_one_arrived{false};

    // The strand's, until the scheduler is called.
    net::cancellation_signal signal;
    std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> value;
    std::exception_ptr thrown;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  std::shared_ptr<state> state_;
};

/// Lets any C++20 coroutine await the operations of a pool and its leases:
/// `co_await adapt(pool.acquire("erp"))`.
/// Cheap to copy, and thread-safe.
class adapter {
 public:
  /// The operations run on `executor`, by default on Asio's system threads.
  adapter(pool& source, scheduler home, net::any_io_executor executor = net::system_executor{})
      : home_{std::make_shared<const detail::adapter_home>(
            detail::adapter_home{std::move(home), std::move(executor), source.state_})} {}

  /// A stop request cancels the operation, which then fails with `operation_aborted()`.
  template <class T>
  adapted<T> operator()(net::awaitable<T> work, std::stop_token stop = {}) const {
    return {std::move(work), std::move(stop), home_};
  }

 private:
  std::shared_ptr<const detail::adapter_home> home_;
};

}  // namespace copool
