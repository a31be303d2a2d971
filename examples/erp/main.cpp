// Plays an ERP server: a quiet spell, a forgotten commit, then a burst of thousands of requests.
// The pool's warnings go to standard error, which is where they go by default.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <copool/monitor.hpp>
#include <csignal>
#include <functional>
#include <iostream>
#include <random>
#include <stdexcept>
#include <thread>
#include <utility>

#include "../support/card.hpp"
#include "../support/run.hpp"
#include "database.hpp"
#include "requests.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

// A signal only ends the traffic, so that the schema is still dropped.
std::atomic<int> caught_signal{0};

// Overflow is reported by the sweep, which by default would come after five minutes.
constexpr auto sweep_interval = 1s;

/// Sizes of 100, 5 and 5, or less if that would take over half of the free connections.
copool::pool_config configure(const std::string& conninfo, std::int64_t free_connections) {
  if (free_connections < 10) {
    throw std::runtime_error("this needs 10 free connections, and the server has " +
                             std::to_string(free_connections));
  }
  const auto budget = static_cast<std::size_t>(free_connections) / 2;
  const auto size = std::clamp<std::size_t>(budget / 8, 1, 5);
  const auto overflow = std::clamp<std::size_t>(budget / 8, 1, 10);
  const auto rest = budget - erp::companies.size() * (size + overflow);

  copool::pool_config config{.sweep_interval = sweep_interval};
  const auto add = [&](const char* name, std::size_t base_size, std::size_t max_overflow) {
    // On a distant server, the end of the burst's queue is a long way off.
    config.bases.push_back({.name = name,
                            .conninfo = conninfo,
                            .size = base_size,
                            .max_overflow = max_overflow,
                            .acquire_timeout = 2min});
    std::cout << "Base " << name << ": size " << base_size << ", max_overflow " << max_overflow
              << '\n';
  };
  add("serverconf", std::min<std::size_t>(rest, 100), 0);
  for (const auto* company : erp::companies) add(company, size, overflow);
  return config;
}

/// Keeps `in_flight` requests going for `length`, and returns how many were committed.
/// The first client to finish calls `while_busy`.
std::int64_t serve(erp::server& server, int in_flight, steady_clock::duration length,
                   std::function<void()> while_busy = {}) {
  const auto start = steady_clock::now();
  std::int64_t committed = 0;
  std::exception_ptr failure;
  std::mt19937 random{std::random_device{}()};
  const auto up_to = [&](int last) { return std::uniform_int_distribution{1, last}(random); };
  const auto client = [&]() -> asio::awaitable<void> {
    while (caught_signal == 0 && !failure && steady_clock::now() < start + length) {
      co_await server.place_order({up_to(erp::sessions), up_to(erp::customers), up_to(500)});
      ++committed;
    }
    if (const auto call = std::exchange(while_busy, nullptr)) call();
  };

  asio::io_context io;
  for (int i = 0; i < in_flight; ++i) {
    asio::co_spawn(io, client(), [&](const std::exception_ptr& error) {
      if (!failure) failure = error;
    });
  }
  io.run();
  if (failure) std::rethrow_exception(failure);

  const std::chrono::duration<double> elapsed = steady_clock::now() - start;
  std::cout << "  " << committed << " requests, "
            << std::lround(static_cast<double>(committed) / elapsed.count()) << " a second\n";
  return committed;
}

void play(const std::string& conninfo) {
  erp::database database{conninfo};
  std::cout << "Working in the new schema " << database.schema() << '\n';
  database.create_tables();
  copool::pool pool{configure(conninfo, database.free_connections())};
  const copool::monitor monitor{pool};
  erp::server server{pool, database};

  std::cout << "\nA quiet spell: one request at a time\n";
  auto committed = serve(server, 1, 500ms);
  if (caught_signal != 0) return;

  std::cout << "\nA routine forgets its commit\n";
  demo::run(server.import_order({.session = 7, .customer = 1, .amount = 100}));
  std::this_thread::sleep_for(100ms);  // Lets its warning appear under this heading.

  constexpr int burst = 3000;
  std::cout << "\nA burst: " << burst << " requests in flight\n";
  committed += serve(server, burst, 3s, [&] {
    std::cout << "\nThe pool card, at the height of the burst\n\n" + demo::card_of(monitor) + '\n';
  });
  if (caught_signal != 0) return;

  std::this_thread::sleep_for(sweep_interval);
  demo::run(pool.close());

  const auto stored = database.stored_orders();
  std::cout << committed << " orders committed, " << stored << " stored\n";
  if (stored != committed) throw std::runtime_error("the books don't balance");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " CONNINFO\n";
    return 2;
  }
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(number, [](int caught) { caught_signal = caught; });
  }
  std::cout << std::unitbuf;  // Keeps the lines in order with the warnings, also in a pipe.
  try {
    play(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << "erp: " << error.what() << '\n';
    return 1;
  }
  return caught_signal == 0 ? 0 : 128 + caught_signal;
}
