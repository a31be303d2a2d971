// Explores how threads can interleave in the core.
//
//   interleavings_tests [SCENARIO]
//
// COPOOL_SEED is the first seed, and COPOOL_SEEDS how many to try. The first alone replays one run.

#include "scenarios.hpp"
#include "scheduler.hpp"

#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include <array>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>

namespace {

using explorer::explore_base;

struct scenario {
  std::string_view name;
  void (*explore)();
};

constexpr std::array scenarios{
    scenario{"combiner", explorer::explore_combiner},
    scenario{"gate", explorer::explore_gate},
    scenario{"hand-offs", [] { explore_base({}); }},
    scenario{"giving-up", [] { explore_base({.withdrawals = 35, .time_outs = 50}); }},
    scenario{"clean-ups", [] { explore_base({.clean_ups = 100}); }},
    scenario{"faults", [] { explore_base({.breakages = 30, .failed_connects = 20}); }},
    scenario{"ageing", [] { explore_base({.ageing = 100}); }},
    scenario{"closing", [] { explore_base({.withdrawals = 10, .closing = 100}); }},
    scenario{"resizing", [] { explore_base({.clean_ups = 20, .changes = 15}); }},
    scenario{"budget", [] { explorer::explore_budget(false); }},
    scenario{"changing-budget", [] { explorer::explore_budget(true); }},
    scenario{"everything", [] { explore_base({20, 25, 30, 15, 10, 50, 30, 5}); }},
};

// Ready beforehand, so that a crash can print it too.
std::string how_to_replay;

void print_replay() {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, how_to_replay.data(), how_to_replay.size());
}

void print_replay_on_failure() {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_set_death_callback(print_replay);
#endif
  struct sigaction action{};
  action.sa_handler = [](int) {
    print_replay();
    _exit(EXIT_FAILURE);
  };
  for (const int number : {SIGABRT, SIGSEGV}) sigaction(number, &action, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  const char* const seed_text = std::getenv("COPOOL_SEED");
  const char* const count_text = std::getenv("COPOOL_SEEDS");
  const std::uint64_t first = seed_text ? std::stoull(seed_text) : 0;
  const std::uint64_t count = count_text ? std::stoull(count_text) : seed_text ? 1 : DEFAULT_SEEDS;

  print_replay_on_failure();
  bool found = false;
  for (const auto& [name, explore] : scenarios) {
    if (argc > 1 && name != argv[1]) continue;
    found = true;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
      how_to_replay = "Replay: COPOOL_SEED=" + std::to_string(seed) + " " + argv[0] + " " +
                      std::string{name} + "\n";
      explorer::reset(seed);
      explore();
    }
    std::cout << name << ": " << count << " seeds passed\n" << std::flush;
  }
  how_to_replay.clear();
  explorer::check(found, "the scenario exists");
}
