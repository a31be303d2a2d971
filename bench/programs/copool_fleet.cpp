// Many bases in one pool: what the unused ones cost, and tenants under a budget.

#include <random>
#include <string>
#include <thread>
#include <vector>

#include "harness/copool_setup.hpp"
#include "harness/lease_loops.hpp"
#include "harness/process.hpp"

namespace {

using bench::figures;
using bench::options;
using bench::worker;

std::string tenant(std::size_t number) { return "tenant" + std::to_string(number); }

copool::pool_config many_bases(const options& given) {
  copool::pool_config config{.on_event = [](const copool::event&) {}};
  while (config.bases.size() < given.count("bases")) {
    config.bases.push_back({.name = tenant(config.bases.size()), .conninfo = "postgresql://"});
  }
  return config;
}

/// Spread over the pool, each with a connection open.
std::vector<copool::base_handle> bases_in_use(copool::pool& pool, const options& given) {
  std::vector<copool::base_handle> used;
  while (used.size() < given.count("in_use")) {
    used.push_back(
        pool.base(tenant(used.size() * (given.count("bases") - 1) / given.count("in_use"))));
    while (!pool.try_acquire(used.back()))
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return used;
}

figures acquire(const options& given) {
  copool::pool pool{many_bases(given)};
  const auto used = bases_in_use(pool, given);
  std::size_t next = 0;
  return bench::acquire_and_release(given, [&] {
    next = next + 1 < used.size() ? next + 1 : 0;
    return pool.acquire(used[next]);
  });
}

figures unused(const options& given) {
  const copool::pool_config config = many_bases(given);
  const auto before = bench::heap_bytes();
  const auto start = bench::clock::now();
  const copool::pool pool{config};
  const std::chrono::duration<double, std::micro> time = bench::clock::now() - start;
  return {{"bytes a base", (bench::heap_bytes() - before) / given.number("bases")},
          {"us to construct a base", time.count() / given.number("bases")}};
}

figures sweep(const options& given) {
  auto config = many_bases(given);
  config.sweep_interval = std::chrono::milliseconds{5};
  copool::pool pool{config};
  bases_in_use(pool, given);
  std::this_thread::sleep_for(given.seconds("warm_up"));
  const bench::stopwatch watch;
  std::this_thread::sleep_for(given.seconds("duration"));
  return watch.read(static_cast<std::uint64_t>(given.seconds("duration") / config.sweep_interval));
}

// The nth tenant gets a share of 1/n. With no `budget`, a pooler must keep the cap.
figures tenants(const options& given) {
  auto config = many_bases(given);
  std::vector<double> weights;
  for (auto& each : config.bases) {
    each.conninfo = "user=tenant password=tenant dbname=" + each.name;
    if (given.has("budget")) each.budget = "server";
    if (!given.has("budget")) each.max_overflow = 0;
    weights.push_back(1 / static_cast<double>(weights.size() + 1));
  }
  if (given.has("budget"))
    config.budgets = {{.name = "server", .connections = given.count("budget")}};
  copool::pool pool{config};
  std::discrete_distribution<std::size_t> skewed{weights.begin(), weights.end()};
  std::mt19937 random{1};

  auto measured = bench::measure_coroutines(given, [&](worker& self) -> asio::awaitable<void> {
    while (self.running()) {
      const auto& name = config.bases[skewed(random)].name;
      const auto start = bench::clock::now();
      auto conn = co_await pool.acquire<copool::nothrow>(name);
      if (conn.code() == copool::errc::acquire_timeout) continue;
      const auto rows = co_await conn->query("SELECT current_database()::text");
      bench::check(rows.value<std::string>() == name, "wrong database");
      self.count(start);
    }
  });
  for (const auto& each : config.bases) {
    measured["time-outs"] += static_cast<double>(pool.stats(each.name).timeouts);
    measured["failed connects"] += static_cast<double>(pool.stats(each.name).errors);
  }
  return measured;
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(
      argc, argv,
      {{"acquire", acquire}, {"unused", unused}, {"sweep", sweep}, {"tenants", tenants}});
}
