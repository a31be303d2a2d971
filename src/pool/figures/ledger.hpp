#pragma once

#include "core/live.hpp"
#include "core/time.hpp"
#include "pool/figures/label_table.hpp"

#include <copool/histogram.hpp>
#include <copool/inspector.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace copool::detail {

// A histogram that one thread at a time adds to, while any reads it.
class live_histogram {
 public:
  void add(duration time, std::uint64_t count = 1) noexcept {
    if (time <= duration::zero()) {
      counts_[0].add(count);
      return;
    }
    counts_[histogram::bucket_of(time)].add(count);
    sum_.add(time * static_cast<duration::rep>(count));
  }
  [[nodiscard]] histogram read() const noexcept;

 private:
  live<duration> sum_;
  std::array<live<std::uint64_t>, histogram::bounds.size() + 1> counts_;
};

struct tally {
  explicit tally(const known_label& of) noexcept : label{of} {}

  const known_label& label;
  live_histogram wait;
  live_histogram hold;
  live_histogram statement;
  std::atomic<std::uint64_t> timeouts{0};
  tally* older = nullptr;
};

// Figures by label. Each connection has its own, so that holders share no cache line.
class ledger {
 public:
  using totals = std::map<std::string_view, label_figures>;

  ledger() = default;
  ledger(const ledger&) = delete;
  ledger& operator=(const ledger&) = delete;
  ~ledger();

  // For one thread at a time. Most requests have the label of the one before.
  [[nodiscard]] tally& of(label_table& labels, std::source_location caller, std::string_view text) {
    const bool is_same = last_ != nullptr && (text.empty() ? key_of(caller) == last_caller_
                                                           : text == last_->label.text);
    return is_same ? *last_ : look_up(labels, caller, text);
  }

  // For any thread.
  void count_timeout(const known_label& label);
  void add_to(totals& sums) const;

 private:
  [[nodiscard]] tally& look_up(label_table& labels, std::source_location caller,
                               std::string_view text);
  [[nodiscard]] tally& find_or_add(const known_label& label);

  tally* last_ = nullptr;
  std::uintptr_t last_caller_ = 0;
  std::vector<tally*> by_number_;
  // Stored with release and loaded with acquire, which publishes the tallies.
  std::atomic<tally*> newest_{nullptr};
};

}  // namespace copool::detail
