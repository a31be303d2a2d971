#include "pool/waiting.hpp"

#include <asio/bind_executor.hpp>
#include <asio/experimental/parallel_group.hpp>
#include <asio/steady_timer.hpp>
#include <asio/this_coro.hpp>

#include <tuple>
#include <utility>

namespace copool::detail {
namespace {

// Whether the operation that completed first wasn't aborted.
template <class Order, class... Codes>
bool first_succeeded(const std::tuple<Order, Codes...>& outcome) {
  return std::apply(
      [](const Order& order, const Codes&... codes) {
        return std::array{codes...}.at(order[0]) != net::error::operation_aborted;
      },
      outcome);
}

}  // namespace

net::awaitable<void> sleep_for(duration time) {
  net::steady_timer timer{co_await net::this_coro::executor, time};
  co_await timer.async_wait(net::use_awaitable);
}

net::awaitable<bool> wait_for_socket(net::posix::stream_descriptor& socket, bool writable_too,
                                     instant deadline) {
  namespace group = net::experimental;
  net::steady_timer timer{co_await net::this_coro::executor, deadline};
  const auto expiry = [&timer](auto token) { return timer.async_wait(std::move(token)); };
  // The socket's own executor may be the strand of an earlier holder.
  const auto ready_to = [&](net::posix::descriptor_base::wait_type direction) {
    return [&socket, &timer, direction](auto token) {
      return socket.async_wait(direction,
                               net::bind_executor(timer.get_executor(), std::move(token)));
    };
  };
  const auto input = ready_to(net::posix::descriptor_base::wait_read);
  if (writable_too) {
    auto any = group::make_parallel_group(input, ready_to(net::posix::descriptor_base::wait_write),
                                          expiry);
    co_return first_succeeded(co_await any.async_wait(group::wait_for_one{}, net::use_awaitable));
  }
  auto any = group::make_parallel_group(input, expiry);
  co_return first_succeeded(co_await any.async_wait(group::wait_for_one{}, net::use_awaitable));
}

}  // namespace copool::detail
