#pragma once

#include <copool/form.hpp>
#include <copool/lease.hpp>
#include <copool/options.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace copool::detail {

template <class Function, class... Args>
using transact_call =
    std::invoke_result_t<std::decay_t<Function>&, transaction&, std::decay_t<Args>&...>;

template <class Function, class... Args>
using transact_result = typename transact_call<Function, Args...>::value_type;

template <class Function, class... Args>
concept transact_function = std::same_as<transact_call<Function, Args...>,
                                         net::awaitable<transact_result<Function, Args...>>>;

[[nodiscard]] bool is_worth_retrying(const error& failure) noexcept;
/// Rolls it back with no warning and no round trip.
void drop_quietly(transaction open) noexcept;
net::awaitable<void> pause_before_retry(unsigned attempt);

/// GCC 16.2 crashes on a coroutine that keeps a bare pointer to a function whose type names a class
/// of an unnamed namespace.
template <class Function>
struct kept_function {
  Function call;
};

/// Calls `function` directly, so that arguments converted for it live until it is done.
template <class T, class Function, class... Args>
task<T> transact(task<lease> acquiring, transaction_options options, unsigned retries,
                 kept_function<Function> function, Args... args) {
  expected<lease> conn = co_await std::move(acquiring);
  if (!conn) co_return conn.error();
  for (unsigned attempt = 0;; ++attempt) {
    transaction open = co_await conn->begin(options);
    try {
      if constexpr (std::is_void_v<T>) {
        co_await function.call(open, args...);
        if (!open.finished()) co_await open.commit();
        co_return expected<void>{};
      } else {
        T value = co_await function.call(open, args...);
        if (!open.finished()) co_await open.commit();
        co_return std::move(value);
      }
    } catch (const error& failure) {
      // What the function has committed itself must not be done again.
      if (attempt == retries || open.finished() || !is_worth_retrying(failure)) throw;
    }
    drop_quietly(std::move(open));
    co_await pause_before_retry(attempt);
  }
}

}  // namespace copool::detail
