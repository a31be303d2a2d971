// What copool costs while nothing happens: the memory of waiters, and the wake-ups of its threads.

#include <sys/resource.h>

#include <asio/use_awaitable.hpp>
#include <stdexcept>
#include <thread>

#include "harness/copool_setup.hpp"
#include "harness/process.hpp"

namespace {

using bench::heap_bytes;

/// Suspends coroutines at no cost but the frame of `wait()`.
class gate {
 public:
  explicit gate(std::size_t capacity) { parked_.reserve(capacity); }

  asio::awaitable<void> wait() {
    return asio::async_initiate<const asio::use_awaitable_t<>, void()>(
        [this](handler self) { parked_.push_back(std::move(self)); }, asio::use_awaitable);
  }

  void open() {
    for (auto& resume : parked_) resume();
  }

  /// What `count` waits take.
  double frame_bytes(std::size_t count) {
    std::vector<asio::awaitable<void>> waits;
    waits.reserve(count);
    const auto before = heap_bytes();
    while (waits.size() < count) waits.push_back(wait());
    return heap_bytes() - before;
  }

 private:
  using handler = asio::async_result<asio::use_awaitable_t<>, void()>::handler_type;
  std::vector<handler> parked_;
};

// The callers stop at a gate first, to tell their own memory from what acquire() adds to it.
bench::figures waiters(const bench::options& given) {
  const auto count = given.count("coroutines");
  copool::pool pool{bench::pool_config(given)};
  const auto base = pool.base(bench::base_name);
  asio::io_context io;
  auto held = bench::take_all(pool, io);
  gate start{count};
  const auto gate_bytes = start.frame_bytes(count);
  const auto caller = [&]() -> asio::awaitable<void> {
    co_await start.wait();
    const auto lease = co_await pool.acquire(base);
  };

  const auto before = heap_bytes();
  for (std::size_t i = 0; i < count; ++i) asio::co_spawn(io, caller(), bench::rethrow);
  io.poll();
  const auto callers = heap_bytes() - before - gate_bytes;

  start.open();
  io.poll();
  if (pool.stats(base).waiting != count) throw std::runtime_error("not every caller is waiting");
  const auto waiting = heap_bytes() - before;

  held.clear();
  io.run();
  return {{"bytes in acquire", (waiting - callers) / static_cast<double>(count)},
          {"bytes with the caller", waiting / static_cast<double>(count)}};
}

/// A thread that wakes goes back to sleep, so this counts wake-ups too.
long sleeps_of_other_threads() {
  rusage process{};
  rusage thread{};
  getrusage(RUSAGE_SELF, &process);
  getrusage(RUSAGE_THREAD, &thread);
  return process.ru_nvcsw - thread.ru_nvcsw;
}

bench::figures idle(const bench::options& given) {
  copool::pool pool{bench::pool_config(given)};
  bench::open_all(pool);
  std::this_thread::sleep_for(given.seconds("warm_up"));
  const auto before = sleeps_of_other_threads();
  std::this_thread::sleep_for(given.seconds("duration"));
  return {{"wake-ups", static_cast<double>(sleeps_of_other_threads() - before)}};
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, {{"waiters", waiters}, {"idle", idle}});
}
