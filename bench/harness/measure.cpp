#include "harness/measure.hpp"

#include <algorithm>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <deque>
#include <stdexcept>
#include <thread>
#include <vector>

namespace bench {
namespace {

std::uint64_t done(const std::vector<worker>& workers) {
  std::uint64_t total = 0;
  for (const auto& each : workers) total += each.done();
  return total;
}

figures percentiles(const std::vector<worker>& workers) {
  std::vector<clock::duration> all;
  for (const auto& each : workers) {
    all.insert(all.end(), each.latencies().begin(), each.latencies().end());
  }
  if (all.empty()) return {};
  std::ranges::sort(all);
  const auto at = [&](double share) {
    const auto rank = static_cast<std::size_t>(share * static_cast<double>(all.size() - 1));
    return std::chrono::duration<double, std::milli>{all[rank]}.count();
  };
  return {
      {"p50 ms", at(0.5)}, {"p99 ms", at(0.99)}, {"p99.9 ms", at(0.999)}, {"longest ms", at(1)}};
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
  for (auto& each : workers) each.end_warm_up();
  const auto before = done(workers);
  const stopwatch watch;
  std::this_thread::sleep_for(duration);
  const auto operations = done(workers) - before;
  auto measured = watch.read(operations);
  for (auto& each : workers) each.stop();
  threads.clear();

  if (operations == 0) throw std::runtime_error("no operation finished");
  measured["ns/op per thread"] = 1e9 * static_cast<double>(workers.size()) / measured["ops/s"];
  measured.merge(percentiles(workers));
  return measured;
}

}  // namespace

figures stopwatch::read(std::uint64_t operations) const {
  const auto count = static_cast<double>(operations);
  const auto seconds = std::chrono::duration<double>{clock::now() - start_}.count();
  const auto cpu_seconds = static_cast<double>(std::clock() - first_cpu_) / CLOCKS_PER_SEC;
  return {{"ops/s", count / seconds}, {"CPU us/op", cpu_seconds * 1e6 / count}};
}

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
