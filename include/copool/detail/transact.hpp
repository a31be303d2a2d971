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

/// GCC before 13 destroys the captures of such a lambda twice, inside a co_await expression.
template <class Function>
inline constexpr bool is_miscompiled_temporary =
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
    !std::is_reference_v<Function> && !std::is_trivially_destructible_v<Function> &&
    (std::is_aggregate_v<Function> || !std::is_move_assignable_v<Function>);
#else
    false;
#endif

[[nodiscard]] bool is_worth_retrying(const error& failure) noexcept;
net::awaitable<void> pause_before_retry(unsigned attempt);

/// Calls `function` directly, so that arguments converted for it live until it is done.
template <class T, class Function, class... Args>
task<T> transact_once(lease& conn, transaction_options options, Function& function, Args&... args) {
  transaction open = co_await conn.begin(options);
  if constexpr (std::is_void_v<T>) {
    co_await function(open, args...);
    if (!open.finished()) co_await open.commit();
    co_return expected<void>{};
  } else {
    T value = co_await function(open, args...);
    if (!open.finished()) co_await open.commit();
    co_return std::move(value);
  }
}

template <class T, class Function, class... Args>
task<T> transact(task<lease> acquiring, transaction_options options, unsigned retries,
                 Function function, Args... args) {
  expected<lease> conn = co_await std::move(acquiring);
  if (!conn) co_return conn.error();
  for (unsigned attempt = 0;; ++attempt) {
    try {
      co_return co_await transact_once<T>(*conn, options, function, args...);
    } catch (const error& failure) {
      if (attempt == retries || !is_worth_retrying(failure)) throw;
    }
    co_await pause_before_retry(attempt);
  }
}

}  // namespace copool::detail
