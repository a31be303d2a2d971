#include "pool/figures/label_table.hpp"

#include "pool/holder_card.hpp"

#include <functional>
#include <memory>

namespace copool::detail {

label_table::~label_table() {
  for (const auto& each : by_text_) delete each.load(std::memory_order_relaxed);
  for (const auto& each : by_caller_) delete each.load(std::memory_order_relaxed);
}

const known_label& label_table::find(std::source_location caller, std::string_view text) {
  return text.empty() ? find_caller(caller) : find_text(text);
}

const known_label& label_table::find_text(std::string_view text) {
  std::unique_ptr<const known_label> made;
  for (std::size_t place = std::hash<std::string_view>{}(text);; ++place) {
    std::atomic<const known_label*>& entry = by_text_[place % by_text_.size()];
    const known_label* found = entry.load(std::memory_order_acquire);
    if (found == nullptr && !made) {
      if (count_.load(std::memory_order_relaxed) >= others_.number) return others_;
      const std::size_t number = count_.fetch_add(1, std::memory_order_relaxed);
      if (number >= others_.number) return others_;
      made = std::make_unique<const known_label>(known_label{std::string{text}, number});
    }
    if (found == nullptr &&
        entry.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel))
      return *made.release();
    if (found->text == text) return *found;
  }
}

const known_label& label_table::find_caller(std::source_location caller) {
  constexpr std::size_t most_probes = 8;
  const std::uintptr_t key = key_of(caller);
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    // The constants lie at least 16 bytes apart.
    std::atomic<const site*>& entry = by_caller_[((key / 16) + probe) % by_caller_.size()];
    const site* found = entry.load(std::memory_order_acquire);
    if (found == nullptr) {
      auto made =
          std::make_unique<const site>(site{key, find_text(holder_card::default_label(caller))});
      if (entry.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel))
        return made.release()->label;
    }
    if (found->key == key) return found->label;
  }
  return find_text(holder_card::default_label(caller));
}

}  // namespace copool::detail
