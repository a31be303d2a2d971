#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <vector>

// Runs virtual threads one at a time on the calling thread, in an order that a seed decides.
namespace explorer {

// A copy of all the program's thread_local variables. Each virtual thread has its own.
using locals = std::vector<std::byte>;
// What they are once a thread has done `work`. With no `initial` ones, it is a new thread.
locals locals_after(const std::function<void()>& work, const locals& initial = {});

// Begins a run. Even seeds switch at random, and odd ones by priority, as in Burckhardt et al.,
// "A Randomized Scheduler with Probabilistic Guarantees of Finding Bugs".
void reset(std::uint64_t seed);
void spawn(std::function<void()> body, const locals& initial = {});
// Returns when all threads have ended. Calls `when_stuck` whenever none can go on.
void run(const std::function<void()>& when_stuck);

// For a virtual thread; elsewhere preempt() does nothing. A greater weight makes a switch likelier.
void preempt(std::size_t weight = 1) noexcept;
void await(const std::function<bool()>& condition);

// The run's only source of chance.
[[nodiscard]] std::size_t below(std::size_t bound);
[[nodiscard]] inline bool percent(std::size_t chance) { return below(100) < chance; }
template <class T>
[[nodiscard]] T one_of(std::initializer_list<T> choices) {
  return choices.begin()[below(choices.size())];
}

// Ends the program unless it holds.
void check(bool holds, const char* promise) noexcept;

}  // namespace explorer
