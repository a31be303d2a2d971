#include "pool/figures/ledger.hpp"

#include <utility>

namespace copool::detail {

histogram live_histogram::read() const noexcept {
  histogram seen{.sum = sum_.get()};
  for (std::size_t i = 0; i < counts_.size(); ++i) seen.counts[i] = counts_[i].get();
  return seen;
}

ledger::~ledger() {
  for (tally* next = newest_.load(std::memory_order_relaxed); next != nullptr;) {
    delete std::exchange(next, next->older);
  }
}

[[gnu::noinline]] tally& ledger::look_up(label_table& labels, std::source_location caller,
                                         std::string_view text) {
  const known_label& label = labels.find(caller, text);
  if (label.number >= by_number_.size()) by_number_.resize(label.number + 1);
  tally*& known = by_number_[label.number];
  if (known == nullptr) known = &find_or_add(label);
  last_caller_ = text.empty() ? key_of(caller) : UINTPTR_MAX;
  last_ = known;
  return *known;
}

// Two threads may both add one for a label, and add_to() sums them.
tally& ledger::find_or_add(const known_label& label) {
  tally* newest = newest_.load(std::memory_order_acquire);
  for (tally* each = newest; each != nullptr; each = each->older) {
    if (&each->label == &label) return *each;
  }
  auto* added = new tally{label};
  do {
    added->older = newest;
  } while (!newest_.compare_exchange_weak(newest, added, std::memory_order_acq_rel));
  return *added;
}

void ledger::count_timeout(const known_label& label) {
  find_or_add(label).timeouts.fetch_add(1, std::memory_order_relaxed);
}

void ledger::add_to(totals& sums) const {
  for (const tally* each = newest_.load(std::memory_order_acquire); each != nullptr;
       each = each->older) {
    label_figures& sum = sums[each->label.text];
    sum.wait += each->wait.read();
    sum.hold += each->hold.read();
    sum.statement += each->statement.read();
    sum.timeouts += each->timeouts.load(std::memory_order_relaxed);
  }
}

}  // namespace copool::detail
