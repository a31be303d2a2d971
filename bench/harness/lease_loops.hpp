#pragma once

// The loops that copool and the mutex pool both run. `acquire()` gives an awaitable lease.

#include <asio/post.hpp>
#include <asio/this_coro.hpp>
#include <asio/use_awaitable.hpp>

#include "harness/measure.hpp"

namespace bench {

figures acquire_and_release(const options& given, auto acquire) {
  return measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    while (self.running()) {
      const auto lease = co_await acquire();
      self.count();
    }
  });
}

figures hold_across_yield(const options& given, auto acquire) {
  return measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    const auto executor = co_await asio::this_coro::executor;
    while (self.running()) {
      const auto lease = co_await acquire();
      co_await asio::post(executor, asio::use_awaitable);
      self.count();
    }
  });
}

}  // namespace bench
