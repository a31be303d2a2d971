#pragma once

#include <copool/copool.hpp>

#include <asio.hpp>

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

namespace support {

using task = asio::awaitable<void>;

task sleep(std::chrono::microseconds time);

// Both throw, naming the caller, if the condition doesn't come true within a generous time.
task until(std::function<bool()> condition, std::source_location caller);
void block_until(const std::function<bool()>& condition,
                 std::source_location caller = std::source_location::current());

#define UNTIL(...) \
  co_await support::until([&] { return __VA_ARGS__; }, std::source_location::current())

// Runs the loop until the coroutine and all else on it is done, and rethrows what that throws.
void run(asio::io_context& loop, task work);

// Runs `count` coroutines on each of `threads` threads, which have a loop each. They are numbered
// from 0. Rethrows the first exception.
void run_on_threads(int threads, int count, const std::function<task(int)>& work);

// Rethrows anything but copool's and Asio's errors.
copool::error describe(const std::exception_ptr& thrown);

// An operation that runs beside the test, and can be cancelled.
template <class T>
class job {
 public:
  job(asio::io_context& loop, asio::awaitable<T> work) {
    // The handler keeps the signal for as long as the coroutine refers to it.
    asio::co_spawn(loop, keep(std::move(work), state_),
                   asio::bind_cancellation_slot(state_->signal.slot(),
                                                [kept = state_](const std::exception_ptr& thrown) {
                                                  if (!kept->outcome)
                                                    kept->outcome.emplace(describe(thrown));
                                                }));
  }

  void cancel() { state_->signal.emit(asio::cancellation_type::terminal); }
  [[nodiscard]] bool done() const { return state_->outcome.has_value(); }
  // Once it is done.
  copool::expected<T>& operator*() { return state_->outcome.value(); }
  copool::expected<T>* operator->() { return &**this; }

 private:
  struct state {
    asio::cancellation_signal signal;
    std::optional<copool::expected<T>> outcome;
  };

  static task keep(asio::awaitable<T> work, std::shared_ptr<state> shared) {
    if constexpr (std::is_void_v<T>) {
      co_await std::move(work);
      shared->outcome.emplace();
    } else {
      shared->outcome.emplace(co_await std::move(work));
    }
  }

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

// The error that the operation must throw.
template <class T>
asio::awaitable<copool::error> failure_of(asio::awaitable<T> work) {
  try {
    static_cast<void>(co_await std::move(work));
  } catch (const copool::error& failure) {
    co_return failure;
  }
  co_return copool::error{{}, "it succeeded"};
}

// The only cell of the operation's result.
template <class T = std::int64_t>
asio::awaitable<T> value_of(asio::awaitable<copool::result> work) {
  const copool::result rows = co_await std::move(work);
  co_return rows.value<T>();
}

}  // namespace support
