#pragma once

#include <copool/detail/asio.hpp>
#include <copool/detail/spawning.hpp>
#include <copool/form.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

namespace copool {
namespace detail {

template <class T>
struct completion_of {
  using type = void(std::exception_ptr, T);
};
template <>
struct completion_of<void> {
  using type = void(std::exception_ptr);
};
template <class T>
struct completion_of<expected<T>> {
  using type = void(expected<T>);
};

/// A signal that repeats the slot's on `executor`, since the caller may be on another thread.
inline std::shared_ptr<net::cancellation_signal> relay_cancellation(
    net::cancellation_slot from, const net::any_io_executor& executor) {
  if (!from.is_connected()) return nullptr;
  auto stop = std::make_shared<net::cancellation_signal>();
  from.assign([executor, weak = std::weak_ptr{stop}](net::cancellation_type type) {
    if (auto kept = weak.lock()) net::post(executor, [kept, type] { kept->emit(type); });
  });
  return stop;
}

/// A handler that takes an `expected` alone has no other way to hear of an exception.
inline error error_for_handler(const std::exception_ptr& thrown) {
  try {
    return error_in(thrown);
  } catch (...) {
    return error::caused_by(thrown);
  }
}

/// An empty executor stands for the handler's own.
struct start_for_handler {
  template <class Handler, class T>
  void operator()(Handler handler, net::any_io_executor executor, net::awaitable<T> work) const {
    using handlers = net::associated_executor_t<Handler>;
    if constexpr (std::convertible_to<handlers, net::any_io_executor> &&
                  !std::same_as<handlers, net::system_executor>) {
      if (!executor) executor = net::get_associated_executor(handler);
    }
    if (!executor) executor = net::make_strand(net::system_executor{});
    const auto home = net::get_associated_executor(handler, executor);
    const auto stop = relay_cancellation(net::get_associated_cancellation_slot(handler), executor);
    auto finish = [stop, inner = std::move(handler)](const std::exception_ptr& thrown,
                                                     auto... value) mutable {
      if constexpr (is_expected<T>) {
        std::move(inner)((thrown ? T{error_for_handler(thrown)} : std::move(value))...);
      } else {
        std::move(inner)(std::exception_ptr{thrown}, std::move(value)...);
      }
    };
    net::co_spawn(executor, std::move(work),
                  net::bind_cancellation_slot(stop ? stop->slot() : net::cancellation_slot{},
                                              net::bind_executor(home, std::move(finish))));
  }
};

}  // namespace detail

/// Runs any of copool's operations on `executor`, for an Asio completion token: a callback,
/// `use_future`, `deferred` and so on. It completes with `(std::exception_ptr, value)`, or with the
/// `expected` alone if the operation is in the `nothrow` form, where an exception from your own
/// code becomes an `errc::user_exception`. Terminal cancellation stops it. The pool must outlive an
/// operation of its own that is run this way.
template <class T, class Token>
auto async(net::any_io_executor executor, net::awaitable<T> work, Token&& token) {
  return net::async_initiate<Token, typename detail::completion_of<T>::type>(
      detail::start_for_handler{}, token, std::move(executor), std::move(work));
}

/// The same on the token's own executor. If it has none, Asio's system threads do the work.
template <class T, class Token>
auto async(net::awaitable<T> work, Token&& token) {
  return copool::async({}, std::move(work), std::forward<Token>(token));
}

}  // namespace copool
