#pragma once

// Stands in for src/core/atomic.hpp, so that a thread can be preempted at each operation.

#include "scheduler.hpp"

#include <atomic>
#include <cstddef>
#include <utility>

namespace copool::detail {

// Only one virtual thread runs at a time, so every order is sequentially consistent here.
template <class T>
class atomic {
 public:
  constexpr atomic() = default;
  constexpr explicit(false) atomic(T value) noexcept : value_{value} {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;
  ~atomic() = default;

  [[nodiscard]] T load(std::memory_order = {}) const noexcept {
    explorer::preempt();
    return value_;
  }
  void store(T value, std::memory_order = {}) noexcept { exchange(value); }
  T exchange(T value, std::memory_order = {}) noexcept {
    return change([&](T) { return value; });
  }
  bool compare_exchange_strong(T& expected, T wanted, std::memory_order = {},
                               std::memory_order = {}) noexcept {
    const T found = change([&](T old) { return old == expected ? wanted : old; });
    return std::exchange(expected, found) == found;
  }
  bool compare_exchange_weak(T& expected, T wanted, std::memory_order = {},
                             std::memory_order = {}) noexcept {
    return compare_exchange_strong(expected, wanted);
  }
  T fetch_add(T amount, std::memory_order = {}) noexcept {
    return change([&](T old) { return old + amount; });
  }
  T fetch_or(T bits, std::memory_order = {}) noexcept {
    return change([&](T old) { return old | bits; });
  }
  T fetch_and(T bits, std::memory_order = {}) noexcept {
    return change([&](T old) { return old & bits; });
  }
  T fetch_xor(T bits, std::memory_order = {}) noexcept {
    return change([&](T old) { return old ^ bits; });
  }

 private:
  template <class Next>
  T change(Next next) noexcept {
    explorer::preempt();
    const T old = std::exchange(value_, next(value_));
    // Most races need a thread to stall between two of its writes.
    if (value_ != old) explorer::preempt(10);
    return old;
  }

  T value_{};
};

inline constexpr std::size_t cache_line = 64;

}  // namespace copool::detail
