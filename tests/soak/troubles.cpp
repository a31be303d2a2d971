#include "soak/troubles.hpp"

#include "support/database.hpp"

#include <array>
#include <thread>
#include <vector>

namespace soak {
namespace {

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
});

}  // namespace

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
