#pragma once

#include "core/time.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace copool::detail {

// What a base has learnt of how fast its shared statements are. It is advice, so threads share it
// without ordering, and an update may be lost. In a steady state nobody writes it.
class pace {
 public:
  // How many statements to send in one batch.
  [[nodiscard]] std::size_t depth() const noexcept {
    return depth_.load(std::memory_order_relaxed);
  }
  // `time` leaves the network's share out.
  void note_batch(std::size_t statements, duration time) noexcept;
  // What follows a failure is sent again, so batches shrink to about the distance between failures.
  void note_failure(std::size_t completed) noexcept {
    set_depth(std::max(depth() / 2, completed + 1));
  }

  // Whether a text, by its hash, had better run alone.
  [[nodiscard]] bool is_slow(std::size_t text) const noexcept { return probation(text) > 0; }
  void note_slow(std::size_t text) noexcept { set_probation(text, quick_runs_to_clear); }
  // For a statement that had a connection to itself.
  void note_run(std::size_t text, duration time) noexcept;

  // How many threads have statements under way. They divide the connections among them.
  std::atomic<std::size_t> batchers{0};

 private:
  static constexpr std::size_t most_depth = 256;
  // Enough to keep a text apart of which one run in a hundred is slow.
  static constexpr std::uint64_t quick_runs_to_clear = 400;
  static constexpr std::uint64_t probation_mask = 0xFFFF;

  void set_depth(std::size_t statements) noexcept;
  [[nodiscard]] std::uint64_t probation(std::size_t text) const noexcept {
    const std::uint64_t entry = slow_[text % slow_.size()].load(std::memory_order_relaxed);
    return (entry ^ text) <= probation_mask ? entry & probation_mask : 0;
  }
  void set_probation(std::size_t text, std::uint64_t runs) noexcept {
    slow_[text % slow_.size()].store((text & ~probation_mask) | runs, std::memory_order_relaxed);
  }

  // The high bits of a hash, and how many more quick runs that text needs.
  std::array<std::atomic<std::uint64_t>, 64> slow_{};
  std::atomic<std::size_t> depth_{most_depth / 4};
};

}  // namespace copool::detail
