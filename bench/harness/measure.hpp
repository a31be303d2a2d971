#pragma once

#include <asio/awaitable.hpp>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <functional>
#include <random>
#include <vector>

#include "harness/program.hpp"

namespace bench {

using clock = std::chrono::steady_clock;

/// Measures from its construction on.
class stopwatch {
 public:
  /// The rate and the process's CPU time, given the operations done meanwhile.
  [[nodiscard]] figures read(std::uint64_t operations) const;

 private:
  clock::time_point start_ = clock::now();
  std::clock_t first_cpu_ = std::clock();
};

/// One thread's part in a measurement: `while (self.running()) { ...; self.count(); }`.
class alignas(128) worker {
 public:
  [[nodiscard]] bool running() const { return running_.load(std::memory_order_relaxed); }
  void stop() { running_.store(false, std::memory_order_relaxed); }

  [[nodiscard]] bool warm() const { return warm_.load(std::memory_order_relaxed); }
  void end_warm_up() { warm_.store(true, std::memory_order_relaxed); }

  /// Only the worker's own thread counts, so this needs no locked instruction.
  void count() { done_.store(done() + 1, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t done() const { return done_.load(std::memory_order_relaxed); }

  /// Also notes the latency. One that ends after `stop()` is kept, or a stall could go unseen.
  void count(clock::time_point start) {
    count();
    if (warm()) latencies_.push_back(clock::now() - start);
  }
  [[nodiscard]] const std::vector<clock::duration>& latencies() const { return latencies_; }

  /// The time between independent events that come `per_second` on average.
  clock::duration random_gap(double per_second) {
    const std::chrono::duration<double> gap{std::exponential_distribution{per_second}(random_)};
    return std::chrono::round<clock::duration>(gap);
  }

  /// A number from 1 to `keys`.
  std::int32_t random_key(std::size_t keys) {
    return static_cast<std::int32_t>(random_() % keys) + 1;
  }

 private:
  std::atomic<bool> running_{true};
  std::atomic<bool> warm_{false};
  std::atomic<std::uint64_t> done_{0};
  std::vector<clock::duration> latencies_;
  std::minstd_rand random_{std::random_device{}()};
};

/// Runs `loop` on `threads` new threads, and measures `duration` after `warm_up`. Even one worker
/// gets a new thread, since glibc skips locking in a process that never started one.
figures measure_threads(const options& given, const std::function<void(worker&)>& loop);

/// The same with an `io_context` on each thread, and `coroutines` in all (default: one a thread).
figures measure_coroutines(const options& given,
                           const std::function<asio::awaitable<void>(worker&)>& loop);

/// A completion handler for `co_spawn`, which makes a failure leave `io_context::run`.
inline void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

}  // namespace bench
