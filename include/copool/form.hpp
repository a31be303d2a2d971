#pragma once

#include <copool/detail/asio.hpp>
#include <copool/error.hpp>
#include <copool/expected.hpp>

#include <concepts>
#include <exception>
#include <type_traits>
#include <utility>

namespace copool {

/// Every operation takes its form as its first template argument. The default throws its error;
/// `co_await conn.query<copool::nothrow>(...)` gives an `expected` instead.
struct throwing {};
struct nothrow {};

template <class Form>
concept form = std::same_as<Form, throwing> || std::same_as<Form, nothrow>;

/// Work that starts when it is awaited, on the awaiting coroutine's executor, and that the
/// coroutine's cancellation stops. It owns all that it was given.
template <form Form, class T>
using operation = net::awaitable<std::conditional_t<std::same_as<Form, nothrow>, expected<T>, T>>;

namespace detail {

/// Each operation is written once, as a task.
template <class T>
using task = net::awaitable<expected<T>>;

[[nodiscard]] error cancelled();
/// Rethrows what is neither an `error` nor Asio's report of a cancellation.
[[nodiscard]] error error_in(const std::exception_ptr& thrown);

template <class T>
task<T> fail_with(error why) {
  co_return why;
}

template <form Form, class T>
typename operation<Form, T>::value_type in_form(expected<T>&& outcome) {
  if constexpr (std::same_as<Form, throwing>) {
    return std::move(outcome).value();
  } else {
    return std::move(outcome);
  }
}

template <form Form, class T>
operation<Form, T> deliver(task<T> work) {
  if constexpr (std::same_as<Form, throwing>) {
    co_return in_form<Form, T>(co_await std::move(work));
  } else {
    try {
      co_return co_await std::move(work);
    } catch (...) {
      co_return error_in(std::current_exception());
    }
  }
}

}  // namespace detail
}  // namespace copool
