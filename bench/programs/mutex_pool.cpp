// The obvious pool: a mutex, a free list and a deque of waiters. It is fair, and completes inline
// when a connection is free. It has no time-outs, cancellation or statistics to pay for.

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "harness/lease_loops.hpp"

namespace {

class mutex_pool {
  struct connection {};
  struct give_back {
    mutex_pool* pool;
    void operator()(connection* returned) const { pool->release(returned); }
  };

 public:
  using lease = std::unique_ptr<connection, give_back>;

  explicit mutex_pool(std::size_t size) : connections_(size) {
    for (auto& each : connections_) release(&each);
  }

  /// Not a coroutine itself, so either way costs one frame and, as a rule, one lock.
  asio::awaitable<lease> acquire() {
    if (any_free_.load(std::memory_order_relaxed)) {
      const std::lock_guard lock{mutex_};
      if (!free_.empty()) return ready(take());
    }
    return asio::async_initiate<const asio::use_awaitable_t<>, void(lease)>(
        [this](waiter self) { wait(std::move(self)); }, asio::use_awaitable);
  }

 private:
  using waiter = asio::async_result<asio::use_awaitable_t<>, void(lease)>::handler_type;

  asio::awaitable<lease> ready(connection* taken) { co_return lease{taken, {this}}; }

  /// Needs the mutex.
  connection* take() {
    auto* taken = free_.back();
    free_.pop_back();
    any_free_.store(!free_.empty(), std::memory_order_relaxed);
    return taken;
  }

  void wait(waiter self) {
    std::unique_lock lock{mutex_};
    if (free_.empty()) {
      waiters_.push_back(std::move(self));
      return;
    }
    auto* taken = take();
    lock.unlock();
    grant(std::move(self), taken);
  }

  void release(connection* returned) {
    std::unique_lock lock{mutex_};
    if (waiters_.empty()) {
      free_.push_back(returned);
      any_free_.store(true, std::memory_order_relaxed);
      return;
    }
    auto oldest = std::move(waiters_.front());
    waiters_.pop_front();
    lock.unlock();
    grant(std::move(oldest), returned);
  }

  void grant(waiter to, connection* granted) {
    const auto executor = to.get_executor();
    asio::post(executor,
               [this, granted, to = std::move(to)]() mutable { to(lease{granted, {this}}); });
  }

  std::vector<connection> connections_;
  std::mutex mutex_;  // Guards all below. any_free_ may be read without it, as a hint.
  std::vector<connection*> free_;
  std::deque<waiter> waiters_;
  std::atomic<bool> any_free_{false};
};

bench::figures acquire(const bench::options& given) {
  mutex_pool pool{given.count("connections")};
  return bench::acquire_and_release(given, [&] { return pool.acquire(); });
}

bench::figures hold_across_yield(const bench::options& given) {
  mutex_pool pool{given.count("connections")};
  return bench::hold_across_yield(given, [&] { return pool.acquire(); });
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv,
                            {{"acquire", acquire}, {"hold_across_yield", ::hold_across_yield}});
}
