#include "soak/troubles.hpp"

#include "soak/bank.hpp"
#include "support/database.hpp"

#include <copool/inspector.hpp>

#include <array>
#include <thread>
#include <vector>

namespace soak {
namespace {

using namespace std::chrono_literals;

copool::base_config base_named(const char* name, const std::string& conninfo) {
  return {.name = name,
          .conninfo = conninfo,
          .size = base_size,
          .max_overflow = base_overflow,
          .acquire_timeout = 300ms,
          .ping_after = 50ms,
          .max_lifetime = 3s,
          .budget = "server"};
}

const char* any_base(stage& on) { return base_names.at(on.random() % base_names.size()); }

void pause_at_random(stage& on) {
  std::this_thread::sleep_for(std::chrono::milliseconds{on.random() % 150});
}

void terminate_backends(stage& on) {
  support::observer{on.server.conninfo()}.run(
      "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity"
      " WHERE backend_type = 'client backend' AND application_name <> 'observer'"
      " ORDER BY random() LIMIT " +
      std::to_string(1U << (on.random() % 5)) + ") AS chosen");
}

void restart_fast(stage& on) { on.server.restart(); }

void restart_immediately(stage& on) { on.server.restart(copool::testing::stop_mode::immediate); }

void crash(stage& on) {
  on.server.crash();
  pause_at_random(on);
  on.server.start();
}

void freeze(stage& on) {
  on.server.freeze();
  pause_at_random(on);
  on.server.thaw();
}

void resize(stage& on) {
  const std::size_t size = on.random() % 7;
  on.pool.resize(any_base(on), {.size = size,
                                .min_size = size > 0 ? on.random() % 2 : 0,
                                .max_overflow = (on.random() % 3) + (size == 0 ? 1 : 0)});
}

void retire_connections(stage& on) { on.pool.retire_connections(any_base(on)); }

void remove_and_add_base(stage& on) {
  const char* name = any_base(on);
  on.pool.remove_base(name);
  std::this_thread::sleep_for(std::chrono::milliseconds{on.random() % 5});
  on.pool.add_base(base_named(name, on.server.conninfo()));
}

// While there is an inspector, requests take the path that measures them.
void inspect(stage& on) {
  const copool::inspector watching{on.pool};
  pause_at_random(on);
  static_cast<void>(watching.snapshot());
}

struct trouble {
  void (*make)(stage&);
  int weight;
};

constexpr auto troubles = std::to_array<trouble>({
    {terminate_backends, 20},
    {restart_fast, 1},
    {restart_immediately, 1},
    {crash, 1},
    {freeze, 2},
    {resize, 10},
    {retire_connections, 5},
    {remove_and_add_base, 3},
    {inspect, 3},
});

}  // namespace

copool::pool_config configuration(const std::string& conninfo) {
  copool::pool_config config{.sweep_interval = 1s,
                             .on_event = [](const copool::event&) {},
                             .budgets = {{.name = "server", .connections = connection_cap}}};
  for (const char* name : base_names) config.bases.push_back(base_named(name, conninfo));
  return config;
}

std::size_t make_trouble(stage& on, std::chrono::steady_clock::time_point until) {
  std::vector<int> weights;
  weights.reserve(troubles.size());
  for (const trouble& each : troubles) weights.push_back(each.weight);
  std::discrete_distribution<std::size_t> choose{weights.begin(), weights.end()};
  std::size_t made = 0;
  for (; std::chrono::steady_clock::now() < until; ++made) {
    pause_at_random(on);
    troubles.at(choose(on.random)).make(on);
  }
  return made;
}

}  // namespace soak
