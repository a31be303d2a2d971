#include "pool/fleet/directory.hpp"

#include <functional>
#include <utility>

namespace copool::detail {

directory::directory() {
  by_name_.store(tables_.emplace_back(std::make_unique<table>(16)).get(),
                 std::memory_order_release);
}

base* directory::find(std::string_view name) const noexcept {
  const table& entries = *by_name_.load(std::memory_order_acquire);
  for (std::size_t place = std::hash<std::string_view>{}(name);; ++place) {
    base* candidate = entries[place & (entries.size() - 1)].load(std::memory_order_acquire);
    if (candidate == nullptr || candidate->name == name) return candidate;
  }
}

void directory::insert(table& into, base& added) noexcept {
  for (std::size_t place = std::hash<std::string_view>{}(added.name);; ++place) {
    std::atomic<base*>& entry = into[place & (into.size() - 1)];
    if (entry.load(std::memory_order_relaxed) != nullptr) continue;
    entry.store(&added, std::memory_order_release);
    return;
  }
}

void directory::add(std::unique_ptr<base> added) {
  if (const std::size_t size = tables_.back()->size(); 2 * owned_.size() >= size) {
    table& larger = *tables_.emplace_back(std::make_unique<table>(2 * size));
    for (const auto& each : owned_) insert(larger, *each);
    by_name_.store(&larger, std::memory_order_release);
  }
  std::atomic<base*>& link = owned_.empty() ? first_ : owned_.back()->next_in_pool;
  base& kept = *owned_.emplace_back(std::move(added));
  link.store(&kept, std::memory_order_release);
  insert(*tables_.back(), kept);
}

}  // namespace copool::detail
