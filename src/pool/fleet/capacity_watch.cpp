#include "pool/fleet/capacity_watch.hpp"

#include <algorithm>
#include <utility>

namespace copool::detail {
namespace {

// Stands for `unlimited`, and can still be added up.
constexpr std::size_t countless = std::size_t{1} << 32U;

std::map<std::string, std::size_t> add_up(const directory& bases, const budget_caps& budgets) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> by_server_and_budget;
  bases.for_each([&](const base& each) {
    if (each.is_removed.get()) return;
    const base_config& config = each.plan->config;
    for (const std::string& server : each.plan->servers) {
      by_server_and_budget[{server, config.budget}] +=
          config.size + std::min(config.max_overflow, countless);
    }
  });
  std::map<std::string, std::size_t> by_server;
  for (const auto& [key, sum] : by_server_and_budget) {
    const auto cap = budgets.find(key.second);
    by_server[std::string{key.first}] += cap != budgets.end() ? std::min(sum, cap->second) : sum;
  }
  return by_server;
}

}  // namespace

std::optional<std::string> capacity_watch::check(const server_facts& server, const directory& bases,
                                                 const budget_caps& budgets) {
  const std::string key = server.place.key();
  if (server.has_pooler || warned_.contains(key)) return std::nullopt;
  if (!most_by_server_) most_by_server_ = add_up(bases, budgets);
  const std::size_t most = (*most_by_server_)[key];
  if (5 * most <= 4 * server.max_connections) return std::nullopt;
  warned_.insert(key);
  return "the bases on " + key + " can open " +
         (most >= countless ? "any number of" : std::to_string(most)) +
         " connections in this process, over 80% of the server's max_connections (" +
         std::to_string(server.max_connections) +
         "): give them a budget, or lower size and max_overflow";
}

}  // namespace copool::detail
