#include "postgres/statement_cache.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

// Longer texts are generated, seldom repeat, and would make the cache's memory unbounded.
constexpr std::size_t longest_text = std::size_t{64} * 1024;

}  // namespace

prepared_statement* statement_cache::find_or_add(std::string_view sql, std::size_t context,
                                                 std::span<const Oid> types) {
  if (capacity_ == 0 || sql.size() > longest_text) return nullptr;
  const auto matches = [&](const prepared_statement& entry) {
    return entry.sql == sql && entry.context == context && std::ranges::equal(entry.types, types);
  };
  // A chain alternates between two statements, and needn't hash them.
  if (live_.size() >= 2) {
    if (matches(live_.front())) return &live_.front();
    if (const auto second = std::next(live_.begin()); matches(*second)) return &*second;
  }
  for (auto found = by_sql_.find(sql); found != by_sql_.end() && found->first == sql; ++found) {
    if (!matches(*found->second)) continue;
    live_.splice(live_.begin(), live_, found->second);
    return &live_.front();
  }
  // Deallocation waits for the end of a transaction, and a long one must not pile statements up.
  if (live_.size() + retired_.size() >= std::max(capacity_, capacity_ + (2 * deallocation_batch))) {
    return nullptr;
  }
  if (live_.size() == capacity_) retire(live_.back());
  live_.push_front({.name = std::string{name_prefix} + std::to_string(next_number_++),
                    .sql = std::string{sql},
                    .context = context,
                    .types = {types.begin(), types.end()}});
  by_sql_.emplace(live_.front().sql, live_.begin());
  return &live_.front();
}

void statement_cache::retire(prepared_statement& entry) noexcept {
  if (std::exchange(entry.retired, true)) return;
  const auto [first, last] = by_sql_.equal_range(entry.sql);
  const auto found = std::find_if(first, last, [&](auto& each) { return &*each.second == &entry; });
  retired_.splice(retired_.end(), live_, found->second);
  by_sql_.erase(found);
}

void statement_cache::retire_all() noexcept {
  while (!live_.empty()) retire(live_.back());
}

std::vector<std::string> statement_cache::take_retired() {
  std::vector<std::string> names;
  names.reserve(retired_.size());
  for (prepared_statement& each : retired_) names.push_back(std::move(each.name));
  taken_.splice(taken_.end(), retired_);
  return names;
}

}  // namespace copool::detail
