#include "core/combiner.hpp"
#include "pool/gate.hpp"
#include "scenarios.hpp"
#include "scheduler.hpp"

#include <array>
#include <utility>

namespace explorer {
namespace {

using copool::detail::combiner;
using copool::detail::gate;

void run_without_waiting() {
  run([] { check(false, "no thread waits"); });
}

// Lets other threads run, to see whether one of them comes in too.
void stay_alone(bool& occupied) {
  check(!std::exchange(occupied, true), "one thread is inside at a time");
  preempt();
  occupied = false;
}

// A lease that ends while its operations, the keeper and dropped transactions come and go.
class gate_run {
 public:
  void play() {
    leave();
    const std::uint64_t lease = door_.lease();
    for (int i = 0; i < 2; ++i) {
      spawn([this, lease] { operate(lease); });
      spawn([this] { knock(); });
    }
    spawn([this] {
      if (door_.borrow()) leave();
    });
    spawn([this] {
      if (door_.end_lease([] {})) leave();
      is_returned_ = true;
    });
    run_without_waiting();
    check(endings_ == 1, "the end of a lease is acted on once");
    check(!has_news_, "every knock is answered");
    check(door_.enter(lease + 1) == gate::entry::entered, "the next lease can enter");
  }

 private:
  void operate(std::uint64_t lease) {
    const bool is_stale = is_returned_;
    const gate::entry entry = door_.enter(lease);
    check(!is_stale || entry == gate::entry::detached, "an ended lease is refused");
    if (entry != gate::entry::entered) return;
    check(endings_ == 0, "no operation follows the end of its lease");
    stay_alone(occupied_);
    if (percent(30)) door_.hand_to_pool();
    leave();
  }

  void knock() {
    has_news_ = true;
    if (door_.knock()) leave();
  }

  void leave() {
    bool ended = false;
    for (bool left = false; !left;) {
      const gate::notes notes = door_.read_notes();
      has_news_ = false;
      ended = ended || notes.lease_ended();
      stay_alone(occupied_);
      left = door_.try_leave(notes);
    }
    if (ended) ++endings_;
  }

  gate door_;
  bool occupied_ = false;
  bool has_news_ = false;
  bool is_returned_ = false;
  int endings_ = 0;
};

}  // namespace

void explore_combiner() {
  constexpr int jobs = 3;
  combiner turn;
  bool occupied = false;
  std::array<int, 3> done{};
  for (int& next : done) {
    spawn([&] {
      for (int job = 0; job < jobs; ++job) {
        turn.run([&, job] {
          stay_alone(occupied);
          check(next++ == job, "a thread's jobs run once each, in order");
        });
      }
    });
  }
  run_without_waiting();
  check(done == std::array{jobs, jobs, jobs}, "no job is left behind");
}

void explore_gate() { gate_run{}.play(); }

}  // namespace explorer
