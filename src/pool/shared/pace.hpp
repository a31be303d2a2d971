#pragma once

#include "core/time.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace copool::detail {

// What a base has learnt of how fast its shared statements are. It is advice, so threads share it
// without ordering, and an update may be lost. In a steady state nobody writes it.
class pace {
 public:
  // The statements of a batch. Writes are counted apart, since each may wait for a disk.
  struct load {
    std::size_t reads = 0;
    std::size_t writes = 0;

    void add(bool is_write) noexcept { ++(is_write ? writes : reads); }
  };

  // Whether a batch has no room for more.
  [[nodiscard]] bool is_full(load batch) const noexcept {
    const std::size_t reads = read_depth_.get();
    const std::size_t writes = write_depth_.get();
    return (batch.reads * writes) + (batch.writes * reads) >= reads * writes;
  }
  // `time` leaves the network's share out.
  void note_batch(load batch, duration time) noexcept;
  // What follows a failure is sent again, so batches shrink to about the distance between failures.
  void note_failure(load batch, std::size_t completed) noexcept;

  // Whether a text, by its hash, had better run alone.
  [[nodiscard]] bool is_slow(std::size_t text) const noexcept { return probation(text) > 0; }
  // A batch that is merely long stalls too, so this counts for little until a run confirms it.
  void note_stall(std::size_t text) noexcept {
    set_probation(text, std::max<std::uint64_t>(probation(text), 8));
  }
  // For a statement that had a connection to itself.
  void note_run(std::size_t text, duration time) noexcept;

  // How many threads have statements under way. They divide the connections among them.
  std::atomic<std::size_t> batchers{0};
  // Statements that wait for a lease of their own.
  std::atomic<std::size_t> waiting_alone{0};

 private:
  static constexpr std::size_t most_depth = 256;
  // Enough to keep a text apart of which one run in a hundred is slow.
  static constexpr std::uint64_t quick_runs_to_clear = 400;
  static constexpr std::uint64_t probation_mask = 0x1FF;
  static_assert(quick_runs_to_clear <= probation_mask);

  // How many statements of one kind make a batch.
  class depth {
   public:
    explicit depth(std::size_t initial) noexcept : value_{initial} {}
    [[nodiscard]] std::size_t get() const noexcept {
      return value_.load(std::memory_order_relaxed);
    }
    void set(std::size_t statements) noexcept;

   private:
    std::atomic<std::size_t> value_;
  };

  template <std::invocable<std::size_t> Change>
  void adjust(load batch, Change change) noexcept;

  [[nodiscard]] std::uint64_t probation(std::size_t text) const noexcept {
    const std::uint32_t entry = slow_[text % slow_.size()].load(std::memory_order_relaxed);
    return (entry ^ static_cast<std::uint32_t>(text)) <= probation_mask ? entry & probation_mask
                                                                        : 0;
  }
  void set_probation(std::size_t text, std::uint64_t runs) noexcept {
    slow_[text % slow_.size()].store(static_cast<std::uint32_t>((text & ~probation_mask) | runs),
                                     std::memory_order_relaxed);
  }

  // Some bits of a hash, and how many more quick runs that text needs.
  std::array<std::atomic<std::uint32_t>, 64> slow_{};
  depth read_depth_{64};
  depth write_depth_{8};
};

}  // namespace copool::detail
