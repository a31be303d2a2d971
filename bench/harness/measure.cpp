#include "harness/measure.hpp"

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <ctime>
#include <deque>
#include <stdexcept>
#include <thread>
#include <vector>

namespace bench {
namespace {

struct reading {
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
  std::clock_t cpu = std::clock();
  std::uint64_t done = 0;
};

reading read(const std::vector<worker>& workers) {
  reading now;
  for (const auto& each : workers) now.done += each.done();
  return now;
}

// An exception on a worker's thread ends the process, so a failed run gives no figures.
figures measure(const options& given, const std::function<void(worker&, std::size_t)>& work) {
  const auto warm_up = given.seconds("warm_up");
  const auto duration = given.seconds("duration");
  std::vector<worker> workers(given.count("threads"));
  std::vector<std::jthread> threads;
  threads.reserve(workers.size());
  for (auto& each : workers) threads.emplace_back(work, std::ref(each), threads.size());

  std::this_thread::sleep_for(warm_up);
  const auto first = read(workers);
  std::this_thread::sleep_for(duration);
  const auto last = read(workers);
  for (auto& each : workers) each.stop();

  if (last.done == first.done) throw std::runtime_error("no operation finished");
  const auto done = static_cast<double>(last.done - first.done);
  const auto seconds = std::chrono::duration<double>(last.time - first.time).count();
  const auto cpu_seconds = static_cast<double>(last.cpu - first.cpu) / CLOCKS_PER_SEC;
  return {{"ops/s", done / seconds},
          {"ns/op per thread", seconds * 1e9 * static_cast<double>(workers.size()) / done},
          {"CPU us/op", cpu_seconds * 1e6 / done}};
}

}  // namespace

figures measure_threads(const options& given, const std::function<void(worker&)>& loop) {
  return measure(given, [&](worker& self, std::size_t) { loop(self); });
}

figures measure_coroutines(const options& given,
                           const std::function<asio::awaitable<void>(worker&)>& loop) {
  const auto threads = given.count("threads");
  const auto coroutines = given.has("coroutines") ? given.count("coroutines") : threads;
  // They outlive the threads, since one thread may still be inside a post to another's.
  std::deque<asio::io_context> contexts;
  while (contexts.size() < threads) contexts.emplace_back(1);

  return measure(given, [&](worker& self, std::size_t index) {
    auto& io = contexts[index];
    for (auto i = index; i < coroutines; i += threads) asio::co_spawn(io, loop(self), rethrow);
    io.run();
  });
}

}  // namespace bench
