// Moves money between accounts while backends are killed, the server restarts and callers cancel.
//
//   soak SECONDS [SEED]
//
// The seed fixes the choices, but not how threads interleave. To extend it, add a row to the
// errands of bank.cpp or to the troubles of troubles.cpp.

#include "faults/resources.hpp"
#include "soak/audit.hpp"
#include "soak/bank.hpp"
#include "soak/troubles.hpp"

#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/strand.hpp>
#include <asio/use_future.hpp>

#include <algorithm>
#include <charconv>
#include <future>
#include <iostream>
#include <set>
#include <span>
#include <thread>

namespace soak {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

// libpq's buffers and the queues' blocks come and go with the load.
constexpr std::size_t heap_allowance = std::size_t{512} * 1024;

// The most backends that the server had at once. A look at pg_stat_activity takes time, and can
// show one beside its successor, so only those that are in two looks count.
std::size_t watch_backends(const std::string& conninfo, clock::time_point until) {
  std::size_t most = 0;
  while (clock::now() < until) {
    try {
      support::observer admin{conninfo};
      for (std::set<int> before; clock::now() < until; std::this_thread::sleep_for(2ms)) {
        std::set<int> present;
        std::size_t lasting = 0;
        const copool::result rows = admin.run(
            "SELECT pid FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND application_name <> 'observer'"
            " AND state IS DISTINCT FROM 'starting'");  // From 18: as yet without its name.
        for (const auto& [pid] : rows.as<int>())
          lasting += before.count(*present.insert(pid).first);
        most = std::max(most, lasting);
        before = std::move(present);
      }
    } catch (const std::runtime_error&) {
      std::this_thread::sleep_for(10ms);  // The server is down.
    }
  }
  return most;
}

// Two loops have a thread each, and a third has two threads and strands.
void serve_under_trouble(stage& on, audit& books, clock::duration time) {
  const clock::time_point until = clock::now() + time;
  std::array<asio::io_context, 3> loops;
  std::vector<std::future<void>> customers;
  for (std::size_t i = 0; i < 30; ++i) {
    asio::io_context& loop = loops.at(i % loops.size());
    const asio::any_io_executor plain = loop.get_executor();
    customers.push_back(asio::co_spawn(
        &loop == &loops.back() ? asio::make_strand(loop) : plain,
        be_customer(on.pool, books, static_cast<unsigned>(on.random()), until), asio::use_future));
  }
  std::vector<std::jthread> threads;
  for (const std::size_t index : {0U, 1U, 2U, 2U})
    threads.emplace_back([&loop = loops.at(index)] { loop.run(); });
  auto watch = std::async(std::launch::async, watch_backends, on.server.conninfo(), until);

  const std::size_t troubles = make_trouble(on, until);
  for (std::future<void>& each : customers) {
    if (each.wait_for(60s) == std::future_status::timeout) {
      books.require(false, "a customer hangs");
      std::abort();
    }
    each.get();
  }
  const std::size_t most = watch.get();
  books.require(most <= connection_cap, "the server had more backends than the cap");
  std::cout << troubles << " troubles, at most " << most << " backends of " << connection_cap
            << '\n';
}

asio::awaitable<void> fill(copool::pool& pool, const char* base) {
  std::vector<copool::lease> held;
  while (held.size() < base_size + base_overflow) {
    held.push_back(co_await pool.acquire(base, {.timeout = 30s}));
    co_await held.back().query("SELECT 1");
  }
}

void check_full_capacity(copool::pool& pool) {
  for (const char* base : base_names) {
    asio::io_context loop;
    auto filled = asio::co_spawn(loop, fill(pool, base), asio::use_future);
    loop.run();
    filled.get();
  }
}

struct footprint {
  std::ptrdiff_t descriptors;  // Beside the two of each open connection.
  std::size_t heap;
};

// The least over a second, since connections still come and go.
footprint footprint_at_rest(copool::pool& pool) {
  const auto open = [&] {
    std::size_t count = 0;
    for (const char* base : base_names)
      count += pool.stats(base).open + pool.stats(base).overflow_now;
    return static_cast<std::ptrdiff_t>(count);
  };
  footprint least{PTRDIFF_MAX, SIZE_MAX};
  for (int looks = 0; looks < 20; std::this_thread::sleep_for(50ms)) {
    const std::ptrdiff_t connections = open();
    const std::ptrdiff_t descriptors = faults::open_descriptors() - (2 * connections);
    if (open() != connections) continue;
    least = {std::min(least.descriptors, descriptors), std::min(least.heap, faults::heap_bytes())};
    ++looks;
  }
  std::cout << "at rest: " << least.descriptors << " descriptors beside the connections', "
            << least.heap / 1024 << " KiB of heap\n";
  return least;
}

bool run(clock::duration time, unsigned seed) {
  copool::testing::server server;
  support::observer{server.conninfo()}.run(bank_schema());
  audit books;
  {
    copool::pool pool{configuration(server.conninfo())};
    stage on{server, pool, std::mt19937{seed}};
    const auto phase = [&](clock::duration share) {
      serve_under_trouble(on, books, share);
      pool.reconfigure(configuration(server.conninfo()));
      // The last trouble may have been to terminate backends that haven't noticed yet.
      std::this_thread::sleep_for(200ms);
      check_full_capacity(pool);
      return footprint_at_rest(pool);
    };
    const footprint warm = phase(time / 5);
    const footprint last = phase(time - (time / 5));
    books.require(last.descriptors <= warm.descriptors, "descriptors have leaked");
    books.require(last.heap <= warm.heap + heap_allowance, "the heap has grown");
    for (const char* base : base_names) {
      const copool::base_stats figures = pool.stats(base);
      books.require(figures.in_use + figures.waiting == 0, "a lease or a waiter is left");
      std::cout << base << ": " << figures.created << " connections opened\n";
    }
  }
  server.restart();  // Nothing can commit any longer.
  support::observer admin{server.conninfo()};
  books.reconcile(admin);
  return books.passed();
}

bool parse(std::string_view text, unsigned& number) {
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc{} && end == text.end();
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  unsigned seconds = 0;
  unsigned seed = std::random_device{}();
  if (argc < 2 || argc > 3 || !soak::parse(argv[1], seconds) || seconds == 0 ||
      (argc == 3 && !soak::parse(argv[2], seed))) {
    std::cerr << "usage: soak SECONDS [SEED]\n";
    return 2;
  }
  std::cout << std::unitbuf << "soak " << seconds << ' ' << seed << '\n';
  try {
    return soak::run(std::chrono::seconds{seconds}, seed) ? 0 : 1;
  } catch (const std::exception& failure) {
    std::cout << "WRONG: " << failure.what() << '\n';
    return 1;
  }
}
