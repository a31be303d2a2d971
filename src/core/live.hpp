#pragma once

#include <atomic>

namespace copool::detail {

// A value that one thread at a time may replace while any reads it. It publishes nothing else.
template <class T>
class live {
 public:
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void add(T amount) noexcept { set(get() + amount); }

 private:
  std::atomic<T> value_{};
};

}  // namespace copool::detail
