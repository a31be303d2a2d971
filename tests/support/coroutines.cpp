#include "support/coroutines.hpp"

#include <future>
#include <stdexcept>
#include <string>
#include <thread>

namespace support {
namespace {

using namespace std::chrono_literals;

class time_limit {
 public:
  explicit time_limit(std::source_location caller) : caller_{caller} {}

  void check() const {
    if (std::chrono::steady_clock::now() < end_) return;
    throw std::runtime_error{"waited in vain at " + std::string{caller_.file_name()} + ':' +
                             std::to_string(caller_.line())};
  }

 private:
  std::source_location caller_;
  std::chrono::steady_clock::time_point end_ = std::chrono::steady_clock::now() + 30s;
};

void rethrow(const std::exception_ptr& thrown) {
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace

task sleep(std::chrono::microseconds time) {
  asio::steady_timer timer{co_await asio::this_coro::executor, time};
  co_await timer.async_wait(asio::use_awaitable);
}

task until(std::function<bool()> condition, std::source_location caller) {
  for (const time_limit limit{caller}; !condition(); limit.check()) co_await sleep(1ms);
}

void block_until(const std::function<bool()>& condition, std::source_location caller) {
  for (const time_limit limit{caller}; !condition(); limit.check())
    std::this_thread::sleep_for(1ms);
}

void run(asio::io_context& loop, task work) {
  asio::co_spawn(loop, std::move(work), rethrow);
  loop.restart();
  loop.run();
}

void run_on_threads(int threads, int count, const std::function<task(int)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(static_cast<std::size_t>(threads));
  for (int thread = 0; thread < threads; ++thread) {
    running.push_back(std::async(std::launch::async, [&, thread] {
      asio::io_context loop{1};
      for (int i = 0; i < count; ++i) asio::co_spawn(loop, work((thread * count) + i), rethrow);
      loop.run();
    }));
  }
  for (std::future<void>& each : running) each.get();
}

copool::error describe(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const copool::error& failure) {
    return failure;
  } catch (const copool::net_error& failure) {
    return {failure.code(), failure.what()};
  }
}

}  // namespace support
