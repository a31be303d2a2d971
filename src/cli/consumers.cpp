#include "cli/consumers.hpp"

#include "common/conninfo_values.hpp"

#include <algorithm>
#include <iomanip>
#include <set>

namespace copool::cli {
namespace {

using detail::conninfo_values;

constexpr std::size_t longest_name = 63;

// The server keeps printable ASCII only.
std::string as_the_server_shows(const std::string& application, int version) {
  std::string shown;
  for (const char each : application) {
    if (each >= ' ' && each <= '~') {
      shown += each;
    } else {
      shown += version < 160000
                   ? "?"
                   : concat("\\x", std::hex, std::setfill('0'), std::setw(2), each & 0xFF);
    }
  }
  return shown.substr(0, longest_name);
}

std::string application_of(const known_pool& pool, const conninfo_values& options) {
  const auto& settings = pool.base->settings;
  if (settings.contains("application_name")) return settings.at("application_name");
  for (const char* keyword : {"application_name", "fallback_application_name"}) {
    if (options.contains(keyword)) return options.at(keyword);
  }
  return pool.name;
}

pool_location location_of(const server_facts& server, conninfo_values options) {
  const auto lists = [&](const char* keyword, const std::string& item) {
    return concat(',', options[keyword], ',').find(concat(',', item, ',')) != std::string::npos;
  };
  // With no host, it is a local socket, a service or a secret that isn't at hand.
  if (options["host"].empty() && options["hostaddr"].empty()) return pool_location::unknown;
  const bool is_here =
      (lists("host", server.host) || lists("hostaddr", server.host)) && lists("port", server.port);
  return is_here ? pool_location::here : pool_location::elsewhere;
}

std::vector<known_pool> configured_pools(const evidence& seen) {
  std::vector<known_pool> pools;
  const conninfo_values defaults = detail::take_values(PQconndefaults());
  const auto add = [&](known_pool pool, const std::string& conninfo) {
    conninfo_values given = detail::values_in(conninfo);
    conninfo_values options = given;
    options.insert(defaults.begin(), defaults.end());
    pool.application = as_the_server_shows(application_of(pool, options), seen.server.version);
    pool.location = location_of(seen.server, options);
    // The defaults for these are the doctor's own, not those of the pool's process.
    pool.database = given["dbname"].substr(0, longest_name);
    pool.user = given["user"].substr(0, longest_name);
    pool.group = pools.size();
    pools.push_back(std::move(pool));
  };
  for (const base_config& base : seen.config->bases) {
    add({base.name, &base, base.budget}, base.conninfo);
    for (const replica_config& replica : base.replicas) {
      add({base.name + '/' + replica.name, &base, replica.budget}, replica.conninfo);
    }
  }
  return pools;
}

// Puts all the pools that the session could belong to in one group, and gives one of them or null.
const known_pool* claim(std::vector<known_pool>& pools, const session& each) {
  std::vector<const known_pool*> owners;
  for (const known_pool& pool : pools) {
    if (pool.fits(each)) owners.push_back(&pool);
  }
  if (owners.empty()) return nullptr;
  // A base and its replica may differ in nothing else.
  if (std::ranges::count(owners, pool_location::here, &known_pool::location) > 0) {
    std::erase_if(owners, [](auto* pool) { return pool->location == pool_location::elsewhere; });
  }
  std::set<std::size_t> groups;
  for (const known_pool* owner : owners) groups.insert(owner->group);
  for (known_pool& pool : pools) {
    if (groups.contains(pool.group)) pool.group = *groups.begin();
  }
  return owners.front();
}

}  // namespace

consumers find_consumers(const evidence& seen) {
  consumers all;
  if (!seen.config) return all;
  std::vector<known_pool> pools = configured_pools(seen);
  std::vector<std::pair<const known_pool*, const session*>> claimed;
  for (const session& each : seen.server.sessions) {
    if (const known_pool* owner = claim(pools, each)) {
      claimed.emplace_back(owner, &each);
    } else {
      ++all.unknown[each.application];
    }
  }
  for (const auto& [owner, each] : claimed) {
    pool_group& group = all.groups[owner->group];
    ++group.open;
    if (each->is_busy()) ++group.busy;
  }
  for (const known_pool& pool : pools) {
    if (pool.location != pool_location::elsewhere || all.groups.contains(pool.group)) {
      all.pools.push_back(pool);
      all.groups[pool.group].members.push_back(pool);
    } else {
      ++all.pools_elsewhere;
    }
  }
  return all;
}

}  // namespace copool::cli
