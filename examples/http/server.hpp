#pragma once

#include <algorithm>
#include <boost/asio.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <list>
#include <string>
#include <thread>
#include <utility>

#include "connection.hpp"

namespace shop {

/// A thread with an event loop and connections of its own, so that it needs no locks or strands.
class worker {
 public:
  worker(handler answer, std::chrono::seconds timeout)
      : answer_{std::move(answer)}, timeout_{timeout}, thread_{[this] {
          asio::co_spawn(io_, keep_time(), asio::detached);
          io_.run();
        }} {}

  worker(const worker&) = delete;
  worker& operator=(const worker&) = delete;

  /// Blocks until its requests have been answered.
  ~worker() { stop(); }

  asio::io_context::executor_type executor() { return io_.get_executor(); }

  void adopt(client_socket socket) {
    asio::post(io_, [this, adopted = std::move(socket)]() mutable {
      const auto added = connections_.emplace(connections_.end(), std::move(adopted), timeout_);
      asio::co_spawn(io_, added->serve(answer_), [this, added](const std::exception_ptr& failure) {
        if (failure) report(failure);
        connections_.erase(added);
        if (is_finished()) clock_.cancel();
      });
    });
  }

  void stop() {
    asio::post(io_, [this] {
      if (std::exchange(stopping_, true)) return;
      for (auto& each : connections_) each.stop();
      if (is_finished()) clock_.cancel();
    });
  }

 private:
  [[nodiscard]] bool is_finished() const { return stopping_ && connections_.empty(); }

  asio::awaitable<void> keep_time() {
    while (!is_finished()) {
      clock_.expires_after(std::chrono::seconds{1});
      co_await clock_.async_wait(asio::as_tuple(asio::use_awaitable));
      for (auto& each : connections_) each.tick();
    }
  }

  static void report(const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const std::exception& error) {
      std::cerr << "A connection failed: " + std::string{error.what()} + '\n';
    }
  }

  handler answer_;
  std::chrono::seconds timeout_;
  asio::io_context io_{1};
  asio::steady_timer clock_{io_};
  std::list<connection> connections_;
  bool stopping_ = false;
  std::jthread thread_;  // Last, so that it is joined before the rest is destroyed.
};

/// Deals connections to a worker for each core, until the acceptor is closed. Then it closes the
/// idle ones, and blocks until the requests in flight have been answered.
inline asio::awaitable<void> serve(tcp::acceptor& acceptor, handler answer,
                                   std::chrono::seconds timeout) {
  std::list<worker> workers;
  while (workers.size() < std::max(1U, std::thread::hardware_concurrency())) {
    workers.emplace_back(answer, timeout);
  }

  asio::steady_timer pause{acceptor.get_executor()};
  while (acceptor.is_open()) {
    worker& next = workers.front();
    client_socket socket{next.executor()};
    const auto [error] =
        co_await acceptor.async_accept(socket, asio::as_tuple(asio::use_awaitable));
    if (!error) {
      next.adopt(std::move(socket));
      workers.splice(workers.end(), workers, workers.begin());
    } else if (acceptor.is_open()) {
      // As a rule it is out of descriptors, and trying again at once would spin.
      std::cerr << "Can't accept a connection: " + error.message() + '\n';
      pause.expires_after(std::chrono::milliseconds{250});
      co_await pause.async_wait(asio::use_awaitable);
    }
  }
  for (auto& each : workers) each.stop();
}

}  // namespace shop
