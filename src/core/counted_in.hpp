#pragma once

#include <atomic>
#include <cstddef>

namespace copool::detail {

// Adds one to a count for as long as it lives.
struct counted_in {
  explicit counted_in(std::atomic<std::size_t>& all) noexcept
      : count{all}, ahead{all.fetch_add(1, std::memory_order_relaxed)} {}
  counted_in(const counted_in&) = delete;
  counted_in& operator=(const counted_in&) = delete;
  ~counted_in() { count.fetch_sub(1, std::memory_order_relaxed); }

  std::atomic<std::size_t>& count;
  const std::size_t ahead;
};

}  // namespace copool::detail
