#include "scheduler.hpp"

#include <link.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <utility>

namespace explorer {
namespace {

// Far more than any scenario takes, unless it spins.
constexpr std::size_t most_steps = 1'000'000;

struct fiber {
  std::function<void()> body;
  const std::function<bool()>* awaited = nullptr;
  bool ended = false;
  std::int64_t priority = 0;
  locals own;
  ucontext_t context{};
  std::vector<std::byte> stack = std::vector<std::byte>(std::size_t{64} * 1024);

  [[nodiscard]] bool can_run() const { return !ended && (awaited == nullptr || (*awaited)()); }
};

std::array<fiber, 8> all_fibers;
std::span<fiber> fibers;
fiber* running = nullptr;
ucontext_t dispatcher;

std::mt19937_64 chance;
bool by_priority = false;
std::size_t stride = 0;  // The mean number of steps between preemptions.
std::size_t steps = 0;
std::size_t next_preemption = 0;

// Fibers share their real thread's storage, so the executable's part of it is swapped with them.
std::span<std::byte> thread_storage() {
  static const std::span<std::byte> storage = [] {
    dl_phdr_info executable{};
    dl_iterate_phdr(
        [](dl_phdr_info* first, std::size_t, void* out) {
          *static_cast<dl_phdr_info*>(out) = *first;
          return 1;
        },
        &executable);
    const std::span headers{executable.dlpi_phdr, executable.dlpi_phnum};
    const auto found = std::ranges::find(headers, PT_TLS, &ElfW(Phdr)::p_type);
    check(found != headers.end(), "the executable has thread-local storage");
    return std::span{static_cast<std::byte*>(executable.dlpi_tls_data), found->p_memsz};
  }();
  return storage;
}

const locals& pristine() {
  static const locals copy{thread_storage().begin(), thread_storage().end()};
  return copy;
}

void with_locals(locals& own, const std::function<void()>& work) {
  const locals& outer = pristine();
  std::ranges::copy(own, thread_storage().begin());
  work();
  std::ranges::copy(thread_storage(), own.begin());
  std::ranges::copy(outer, thread_storage().begin());
}

void count_steps(std::size_t count) {
  steps += count;
  check(steps < most_steps, "the run comes to an end");
}

void plan_preemption() { next_preemption = steps + 1 + below(2 * stride); }

void suspend() { swapcontext(&running->context, &dispatcher); }

void start_fiber() {
  running->body();
  running->ended = true;
}

fiber* choose_fiber() {
  fiber* chosen = nullptr;
  std::size_t candidates = 0;
  for (fiber& each : fibers) {
    if (!each.can_run()) continue;
    const bool wins = by_priority ? chosen == nullptr || each.priority > chosen->priority
                                  : below(++candidates) == 0;
    if (wins) chosen = &each;
  }
  return chosen;
}

}  // namespace

locals locals_after(const std::function<void()>& work, const locals& initial) {
  locals own = initial.empty() ? pristine() : initial;
  with_locals(own, work);
  return own;
}

void reset(std::uint64_t seed) {
  chance.seed(seed);
  fibers = {};
  steps = 0;
  by_priority = seed % 2 == 1;
  stride = by_priority ? one_of<std::size_t>({60, 200, 600}) : one_of<std::size_t>({2, 12, 50});
  plan_preemption();
}

void spawn(std::function<void()> body, const locals& initial) {
  fiber& added = all_fibers.at(fibers.size());
  fibers = std::span{all_fibers}.first(fibers.size() + 1);
  added.body = std::move(body);
  added.ended = false;
  added.priority = static_cast<std::int64_t>(below(1000));
  added.own = locals_after([] {}, initial);
  getcontext(&added.context);
  added.context.uc_stack.ss_sp = added.stack.data();
  added.context.uc_stack.ss_size = added.stack.size();
  added.context.uc_link = &dispatcher;
  makecontext(&added.context, start_fiber, 0);
}

void run(const std::function<void()>& when_stuck) {
  while (!std::ranges::all_of(fibers, &fiber::ended)) {
    count_steps(1);
    fiber* next = choose_fiber();
    if (next == nullptr) {
      when_stuck();
      continue;
    }
    running = next;
    with_locals(next->own, [&] { swapcontext(&dispatcher, &next->context); });
    running = nullptr;
  }
}

void preempt(std::size_t weight) noexcept {
  if (running == nullptr) return;
  count_steps(weight);
  if (steps < next_preemption) return;
  plan_preemption();
  running->priority = -static_cast<std::int64_t>(steps);  // Below all others.
  suspend();
}

void await(const std::function<bool()>& condition) {
  running->awaited = &condition;
  suspend();
  running->awaited = nullptr;
}

std::size_t below(std::size_t bound) { return chance() % bound; }

void check(bool holds, const char* promise) noexcept {
  if (holds) return;
  std::fprintf(stderr, "Broken: %s\n", promise);
  std::abort();
}

}  // namespace explorer
